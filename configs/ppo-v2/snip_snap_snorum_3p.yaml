# The three-seat network of ppo-v2. A prototype of the GPU trainer made its weights from these.
# It ran its schedules by the clock, for 45 seconds on an H100, and total_steps is what that came to.
game: snip_snap_snorum
options: {players: 3}
seed: 0
total_steps: 264_142_848
checkpoint_every: 100_000_000
precision: bfloat16
network:
  kind: per_suit
  hidden: [192]
  residual_blocks: 3
  sort_suits: false
  history: cards
  ignore: [turn, history_when]
ppo:
  optimizer: muon
  num_envs: 16384
  batch_size: 524288
  minibatch_size: 16384
  learning_rate: 3.0e-3
  weight_decay: 0.03
  entropy: 0.04
  anneal_entropy_to: 0.2
  gae_lambda: 0.9
eval:
  opponents: ["ppo-v1:greedy=true"]
  every: 100_000_000

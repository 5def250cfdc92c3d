# The three-player Schnapsen network of ppo-v2. A prototype of the GPU trainer made its weights from these.
# It ran its schedules by the clock, for 160 seconds on an H100, and total_steps is what that came to.
game: dreierschnapsen
variants:
  - share: 4
  - share: 4
    options: {bettler: false}
  - share: 2
    options: {bettler: [true, false], episode: match, target: [12, 24]}
seed: 0
total_steps: 918_913_024
checkpoint_every: 100_000_000
precision: bfloat16
network:
  kind: per_suit
  hidden: [192]
  residual_blocks: 3
  read_options: true
  history: cards
  ignore: [turn, history_when]
ppo:
  optimizer: muon
  num_envs: 16384
  batch_size: 524288
  minibatch_size: 16384
  learning_rate: 3.0e-3
  weight_decay: 0.03
  entropy: 0.03
  anneal_entropy_to: 0.1
  exploration: 0.15
  payoff_exponent: 0.1
  warm_up: 0.6
  gae_lambda: 0.9
eval:
  opponents: ["ppo-v1:greedy=true"]
  every: 100_000_000

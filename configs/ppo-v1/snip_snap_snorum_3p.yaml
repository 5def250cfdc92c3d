# The agent ppo-v1 for Snip Snap Snorum, 3 seats
game: snip_snap_snorum
options:
  players: 3
seed: 0
total_steps: 12_000_000
device: cpu
threads: 1  # sums are taken in another order on more, and the weights come out different
start_from: ppo-v0
checkpoint_every: 4_000_000

network:
  kind: per_suit
  hidden: [64, 64, 64]
  residual_blocks: 1
  sort_suits: false
  derived: true
  ignore: [played_0, played_1, played_2, played_3, run_card, run_length, turn, opener]

ppo:
  optimizer: soap
  batch_size: 16384
  minibatch_size: 2048
  learning_rate: 3.0e-3
  weight_decay: 0.02
  entropy: 0.06
  anneal_entropy_to: 0.2

eval:
  opponents: ["ppo:greedy=true"]
  every: 4_000_000
  deals: 4000

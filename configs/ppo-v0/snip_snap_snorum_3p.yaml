# The agent ppo-v0 for Snip Snap Snorum, 3 seats
game: snip_snap_snorum
options:
  players: 3
seed: 0
total_steps: 12_000_000
device: cpu
threads: 1  # sums are taken in another order on more, and the weights come out different
checkpoint_every: 5_000_000

network:
  kind: per_suit
  hidden: [64, 64, 64]
  sort_suits: false
  ignore: [played_0, played_1, played_2, played_3, run_card, run_length, turn, opener]

ppo:
  batch_size: 8192
  learning_rate: 2.5e-3
  entropy: 0.1
  anneal_entropy_to: 0.2

eval:
  opponents: [rule]
  every: 5_000_000

# The agent ppo-v0 for three-player Schnapsen
game: dreierschnapsen
seed: 0
total_steps: 30_000_000
device: cpu
threads: 1  # sums are taken in another order on more, and the weights come out different
checkpoint_every: 5_000_000

network:
  kind: per_suit
  hidden: [64, 64, 64]
  ignore: [played_0, played_1, played_2, shown_0, excluded_0, marriages_0, marriages_1, marriages_2,
           declarer_won, discards, turn, surplus, score, hand_sizes]

ppo:
  batch_size: 16384
  learning_rate: 2.0e-3
  entropy: 0.02
  exploration: 0.25
  payoff_exponent: 0.1
  warm_up: 0.6

eval:
  opponents: [rule]
  every: 5_000_000

# The agent ppo-v1 for three-player Schnapsen, under every option set
game: dreierschnapsen
variants:
  - share: 5
  - share: 3
    options: {bettler: false}
  - share: 2
    options: {bettler: [true, false], episode: match, target: [12, 24]}
seed: 0
total_steps: 60_000_000
device: cpu
threads: 1  # sums are taken in another order on more, and the weights come out different
start_from: ppo-v0
checkpoint_every: 4_000_000

network:
  kind: per_suit
  hidden: [64, 64, 64]
  residual_blocks: 1
  derived: true
  read_options: true
  ignore: [played_0, shown_0, excluded_0, marriages_0, marriages_1, marriages_2, declarer_won, turn, surplus, hand_sizes]

ppo:
  optimizer: soap
  batch_size: 32768
  minibatch_size: 2048
  learning_rate: 3.0e-3
  weight_decay: 0.02
  entropy: 0.03
  exploration: 0.04  # ppo-v0 all but never bids Normal
  warm_up: 0.7

eval:
  opponents: ["ppo:greedy=true"]
  every: 4_000_000
  deals: 4000

# The agent ppo-v1 for Schnapsen, under every option set
game: schnapsen
options:
  rules: standard
variants:
  - share: 30
  - share: 16
    options: {rules: vu}
  - share: 16
    options: {rules: house}
  - share: 10
    options: {episode: match}
  - share: 5
    options: {rules: [house, standard, vu], episode: match, target: [2, 4, 12]}
  - share: 6
    options: {rules: [house, standard, vu], episode: points, target: [100, 300]}
  - share: 8
    options: {rules: [house, standard, vu], cards: [20, 24], going_out: [auto, claim]}
  - share: 7
    options:
      rules: [house, standard, vu]
      cards: [20, 24]
      hand_size: [3, 4, 5, 6]
      episode: [deal, match, points]
  - share: 2
    options: {rules: [house, standard, vu], cards: [8, 10], going_out: [auto, claim], episode: [deal, points]}
seed: 0
total_steps: 200_000_000
device: cpu
threads: 1  # sums are taken in another order on more, and the weights come out different
checkpoint_every: 4_000_000

network:
  kind: per_suit
  hidden: [96]
  residual_blocks: 2
  derived: true
  read_options: true
  history: cards
  predict_cards: true
  ignore: [own_won, other_won, own_shown, turn, history_own, history_later, history_when]

ppo:
  optimizer: soap
  batch_size: 32768
  minibatch_size: 2048
  learning_rate: 4.0e-3
  weight_decay: 0.03
  entropy: 0.08
  anneal_entropy_to: 0.3
  exploration: 0.015  # closing fails at first, and would die out
  warm_up: 0.7
  gae_lambda: 0.8
  card_weight: 0.3

eval:
  opponents: ["ppo:greedy=true"]
  every: 4_000_000
  deals: 4000

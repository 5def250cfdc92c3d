# The Schnapsen network of ppo-v2. A prototype of the GPU trainer made its weights from these.
# It ran its schedules by the clock, for 400 seconds on an H100, and total_steps is what that came to.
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
total_steps: 4_186_767_360
checkpoint_every: 100_000_000
precision: bfloat16
network:
  hidden: [384]
  residual_blocks: 5
  read_options: true
  history: cards
  ignore: [own_won, other_won, turn, history_later, history_when]
ppo:
  optimizer: muon
  num_envs: 32768
  batch_size: 1048576
  minibatch_size: 32768
  learning_rate: 2.5e-3
  weight_decay: 0.03
  entropy: 0.07
  anneal_entropy_to: 0.2
  exploration: 0.006
  warm_up: 0.7
  gae_lambda: 0.8
eval:
  opponents: ["ppo-v1:greedy=true"]
  every: 100_000_000

# Schnapsen, house rules: the quickest way to an agent that beats `rule`
game: schnapsen
options:
  rules: house
seed: 0
total_steps: 1_000_000

network:
  hidden: [128, 128]
  derived: true
  ignore: [own_won, other_won, own_shown]

ppo:
  optimizer: soap
  batch_size: 4096
  minibatch_size: 1024
  learning_rate: 1.0e-2
  entropy: 0.01
  gae_lambda: 0.8

eval:
  every: 500_000

# The agent ppo-v0 for Schnapsen, house rules
game: schnapsen
options:
  rules: house
seed: 0
total_steps: 15_000_000
device: cpu
threads: 1  # sums are taken in another order on more, and the weights come out different
checkpoint_every: 5_000_000

network:
  hidden: [256, 256]
  ignore: [own_won, other_won]

ppo:
  batch_size: 16384
  learning_rate: 2.0e-3
  entropy: 0.12  # the ablations' one clear gain
  anneal_entropy_to: 0.25

eval:
  opponents: [rule]
  every: 5_000_000

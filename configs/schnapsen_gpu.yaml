# Schnapsen, standard rules, on a GPU: stronger than ppo-v1 within a minute. It needs the extra `cuda`.
game: schnapsen
options:
  rules: standard
seed: 0
total_steps: 200_000_000
checkpoint_every: 100_000_000
device: cuda
precision: bfloat16

network:
  hidden: [256]
  residual_blocks: 4
  ignore: [own_won, other_won, turn]

ppo:
  optimizer: muon
  num_envs: 16384
  batch_size: 524288
  minibatch_size: 16384
  learning_rate: 3.0e-3
  weight_decay: 0.03
  entropy: 0.06
  anneal_entropy_to: 0.1
  exploration: 0.015
  warm_up: 0.7
  gae_lambda: 0.8

eval:
  opponents: ["ppo-v1:greedy=true"]
  every: 50_000_000
  final_deals: 20_000

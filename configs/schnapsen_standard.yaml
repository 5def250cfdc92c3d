# Schnapsen, standard rules: the five-card Austrian game
game: schnapsen
options:
  rules: standard
seed: 0
total_steps: 20_000_000  # the learner's decisions
device: auto             # or cpu, or cuda

# Who sits in the other seat, by share of the games. Try {self: 2, past: 1, rule: 1}.
opponents:
  self: 1

network:
  hidden: [256, 256]
  ignore: [own_won, other_won]  # `unseen` and the points already say what matters about past tricks

ppo:
  num_envs: 1024
  batch_size: 16384
  minibatch_size: 1024
  learning_rate: 2.0e-3  # annealed to 0
  entropy: 0.12          # less ends weaker
  anneal_entropy_to: 0.25
  gae_lambda: 0.85

eval:
  opponents: [random, rule]
  every: 2_000_000

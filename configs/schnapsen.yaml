# Schnapsen, house rules: the quick three-card game
game: schnapsen
options:
  rules: house
seed: 0
total_steps: 6_000_000   # the learner's decisions
device: auto             # or cpu, or cuda

# Who sits in the other seat, by share of the games. Try {self: 2, past: 1, rule: 1}.
opponents:
  self: 1

network:
  hidden: [128, 128]  # small, since it is the quickest to beat the rule agent
  ignore: [own_won, other_won]  # `unseen` and the points already say what matters about past tricks

ppo:
  num_envs: 1024
  batch_size: 8192
  minibatch_size: 1024
  learning_rate: 3.0e-3  # annealed to 0
  entropy: 0.02          # annealed to a tenth; more is slower to learn, but harder to exploit
  gae_lambda: 0.85

eval:
  opponents: [random, rule]
  every: 1_000_000

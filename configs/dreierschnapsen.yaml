# Three-player Schnapsen: self-play that learns to bid
game: dreierschnapsen
seed: 0
total_steps: 16_000_000  # the learner's decisions
device: auto             # or cpu, or cuda

# Who sits in the other seats, by share of the games. Try {self: 2, past: 1, rule: 1}.
opponents:
  self: 1

network:
  kind: per_suit  # what makes a suit safe to bid on is the same in all four
  hidden: [64, 64, 64]
  # `unseen`, the points and the tricks already say what matters about past play.
  ignore: [played_0, played_1, played_2, shown_0, excluded_0, marriages_0, marriages_1, marriages_2,
           declarer_won, discards, turn, surplus, score, hand_sizes]

ppo:
  num_envs: 1024
  batch_size: 16384
  minibatch_size: 1024
  learning_rate: 2.0e-3  # annealed to 0
  entropy: 0.02          # annealed to a tenth
  gae_lambda: 0.85
  # High contracts fail while the play is still bad, and plain PPO would stop bidding them for good.
  exploration: 0.25      # keeps every bid in use
  payoff_exponent: 0.1   # makes a lost high contract cost little more than a lost low one
  warm_up: 0.75          # both are gone by then, so the run ends on the true payoffs

eval:
  opponents: [random, rule]
  every: 2_000_000

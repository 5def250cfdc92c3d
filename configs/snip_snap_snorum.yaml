# Snip Snap Snorum for four seats
game: snip_snap_snorum
options:
  players: 4
seed: 0
total_steps: 8_000_000   # the learner's decisions
device: auto             # or cpu, or cuda

# Who sits in the other seats, by share of the games. Try {self: 2, past: 1, rule: 1}.
opponents:
  self: 1

network:
  kind: per_suit  # runs never cross suits, so what is learnt in one suit holds for all
  hidden: [64, 64, 64]
  sort_suits: false  # per_suit needs no order
  # Who played a card no longer matters, and no run is under way at a lead.
  ignore: [played_0, played_1, played_2, played_3, run_card, run_length, turn, opener]

ppo:
  num_envs: 1024
  batch_size: 8192
  minibatch_size: 1024
  learning_rate: 2.5e-3  # annealed to 0
  entropy: 0.1           # less ends weaker
  anneal_entropy_to: 0.2
  gae_lambda: 0.85

eval:
  opponents: [random, rule]
  every: 2_000_000

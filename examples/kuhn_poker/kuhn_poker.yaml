# Kuhn poker by self-play, to a policy that is hard to exploit
game: py:kuhn_poker.py:GAME  # beside this file
total_steps: 2_000_000
device: cpu
threads: 1
network:
  hidden: [32]
ppo:
  # Self-play circles the equilibrium. Many small updates and a constant entropy bonus damp that.
  num_envs: 256
  batch_size: 1024
  learning_rate: 4e-3
  entropy: 0.18  # more settles sooner, but on a policy with more random moves
  anneal_entropy_to: 1
  gae_lambda: 1
eval:
  every: 500_000

# Kuhn poker by self-play, to a policy that is hard to exploit
game: py:kuhn_poker.py:GAME
total_steps: 1_000_000
device: cpu
threads: 1
network:
  hidden: [32]
ppo:
  batch_size: 8192
  learning_rate: 1e-2
  # A constant bonus keeps self-play from circling the equilibrium, at the price of some random moves.
  entropy: 0.2
  anneal_entropy_to: 1
eval:
  every: 250_000

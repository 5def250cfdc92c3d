# Schnapsen with a network of your own: cardzoo train examples/own_network/config.yaml
game: schnapsen
total_steps: 2_000_000
network:
  factory: py:network.py:Residual  # looked for beside this file first
  arguments: {width: 128, blocks: 2}
ppo:
  batch_size: 8192
  minibatch_size: 512

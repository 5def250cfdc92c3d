# Schnapsen with the pack of 8 cards, to a policy that is hard to exploit
game: schnapsen
options:
  cards: 8
total_steps: 8_000_000
device: cpu
threads: 1

network:
  hidden: [128, 128]
  residual_blocks: 1
  ignore: [own_won, other_won, other_excluded, must_lead, pending, score]  # these say little or nothing here

ppo:
  optimizer: muon
  weight_decay: 0.03
  batch_size: 8192
  learning_rate: 1.0e-2
  # With less, self-play misses wins that take several good moves, such as closing before a marriage.
  entropy: 0.5
  anneal_entropy_to: 0
  gae_lambda: 0.5

eval:
  every: 2_000_000
  exploitability: true

# Schnapsen with the pack of 10 cards, to a policy that is hard to exploit
game: schnapsen
options:
  cards: 10
total_steps: 24_000_000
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
  learning_rate: 5.0e-3
  entropy: 0.3  # high at first, as in schnapsen_8, so that rare ways to win are found
  anneal_entropy_to: 0
  gae_lambda: 0.5

eval:
  every: 4_000_000  # without exploitability, which takes minutes here

main:
  - {}
  - {rules: standard}
  - {rules: vu}
  - {rules: standard, cards: 24, going_out: claim, episode: match}
  - {cards: 24, hand_size: 5, episode: points}
grid:
  rules: [house, standard, vu]
  cards: [20, 24]
  hand_size: [3, 4, 5, 6]
  going_out: [auto, claim]
  episode: [deal, match, points]

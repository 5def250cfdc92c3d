main:
  - {}
  - {rules: standard}
  - {rules: vu}
  - {rules: standard, cards: 24, going_out: claim, episode: match}
  - {cards: 24, hand_size: 5, episode: points}
further:
  - {cards: 8}
  - {cards: 10, rules: standard, going_out: claim}
  - {cards: 8, rules: vu, episode: points}
  - {cards: 10, episode: match}
grid:
  rules: [house, standard, vu]
  cards: [20, 24]
  hand_size: [3, 4, 5, 6]
  going_out: [auto, claim]
  episode: [deal, match, points]

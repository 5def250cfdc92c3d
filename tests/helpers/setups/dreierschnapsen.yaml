main:
  - {}
  - {episode: match}
grid:
  episode: [deal, match]
  bettler: [true, false]

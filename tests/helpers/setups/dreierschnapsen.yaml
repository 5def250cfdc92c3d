main:
  - {}
  - {episode: match}
grid:
  episode: [deal, match]

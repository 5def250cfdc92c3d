main:
  - {}
  - {players: 2}
  - {players: 3, auto_follow: false}
grid:
  players: [2, 3, 4]
  auto_follow: [true, false]

# Three-player Schnapsen: self-play that learns to bid
game: dreierschnapsen
total_steps: 20_000_000

# Schnapsen
game: schnapsen
total_steps: 2_000_000

"""Two-player Schnapsen."""

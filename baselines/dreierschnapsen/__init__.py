"""What the agents know about three-player Schnapsen."""

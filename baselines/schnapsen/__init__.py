"""What the agents know about Schnapsen."""

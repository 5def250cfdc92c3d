"""Three-player Schnapsen."""

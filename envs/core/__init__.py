"""How a game is defined and registered."""

"""Training configs: their keys, and how they are read."""

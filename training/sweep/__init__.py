"""Training every combination of some settings for several seeds, and comparing them."""

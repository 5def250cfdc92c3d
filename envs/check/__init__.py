"""`check_game`: what every game must pass, the built-in ones too."""

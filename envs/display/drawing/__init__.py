"""Scenes as pictures and in the terminal. Nothing here loads until something is drawn."""

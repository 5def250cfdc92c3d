"""Showing a game as text or a picture."""

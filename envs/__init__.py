"""The games, and the envs that serve all of them. Nothing here imports torch."""

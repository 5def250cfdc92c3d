"""The games, and the fronts that serve all of them: AEC, batch and Gymnasium."""

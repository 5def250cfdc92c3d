"""Measuring agents: against each other, against a best response, and move by move."""

"""The `search` agent. Its methods and their tuning are part of the baseline `search-v0`."""

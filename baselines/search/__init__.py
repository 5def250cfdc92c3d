"""Searching: the `search` agent, whose methods and tuning are fixed as `search-v0`, and batched lookahead."""

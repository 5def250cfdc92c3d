"""The `rule` agent's strategy for each game.

Each is a kernel `choose(observation, legal, settings) -> action`, where `legal` is a bit set and
`settings` a state that holds the options and no cards. Its tuning is part of the baseline `rule-v0`.
"""

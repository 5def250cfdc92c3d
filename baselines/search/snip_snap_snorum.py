"""Searching Snip Snap Snorum."""

from cardzoo.baselines.search.tactics import Tactics

# With two seats the budget goes to the solver, which needs it for the first few leads only.
TACTICS = Tactics(method="rollout", budget=lambda options: 10_000 if options.players == 2 else 2000)

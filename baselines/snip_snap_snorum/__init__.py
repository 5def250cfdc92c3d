"""What the agents know about Snip Snap Snorum."""

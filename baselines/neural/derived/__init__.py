"""Sums that a player does at the table, as further inputs for a network: `network.derived`."""

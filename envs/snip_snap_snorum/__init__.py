"""Snip Snap Snorum."""

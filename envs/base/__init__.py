"""Errors, settings, seeds, files and imports. Nothing here knows about cards."""

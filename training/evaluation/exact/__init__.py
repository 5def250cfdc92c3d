"""The parts of the exact best response."""

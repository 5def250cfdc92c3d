"""Exact values with all cards open, and the measure of an agent that they allow."""

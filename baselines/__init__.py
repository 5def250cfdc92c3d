"""Agents to train against and to measure against."""

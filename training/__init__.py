"""Configs, PPO, run folders and evaluation."""

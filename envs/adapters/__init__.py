"""The envs that users get: PettingZoo AEC, batch and Gymnasium."""

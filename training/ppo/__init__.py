"""PPO: collecting decisions, and learning from them."""

"""Teach a small network to play like another agent, as a start for PPO.

python examples/behaviour_cloning.py clone.safetensors --teacher ppo-v2
cardzoo train schnapsen start_from=clone.safetensors
"""

import argparse

import torch
from torch.nn.functional import cross_entropy

import cardzoo

NETWORK = {"hidden": [128, 128], "ignore": ["own_won", "other_won"]}  # that of the config `schnapsen`


def clone(teacher: str, path: str, games: int, epochs: int = 8) -> None:
    data = cardzoo.collect(teacher, "schnapsen", games=games, seed=1)
    observations, masks, payoffs = map(torch.from_numpy, (data.observation, data.action_mask, data.payoff))
    targets = torch.from_numpy(data.action if data.probabilities is None else data.probabilities)

    student = cardzoo.new_policy("schnapsen", network=NETWORK)
    optimizer, generator = torch.optim.Adam(student.parameters(), 3e-3), torch.Generator().manual_seed(0)
    for epoch in range(epochs):
        optimizer.param_groups[0]["lr"] = 3e-3 * (1 - epoch / epochs)
        for rows in torch.randperm(len(data), generator=generator).split(256):
            logits, values = student.logits(observations[rows], masks[rows])
            optimizer.zero_grad()
            (cross_entropy(logits, targets[rows]) + 0.1 * (values - payoffs[rows]).square().mean()).backward()
            optimizer.step()
    cardzoo.save_policy(student, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Behaviour cloning.")
    parser.add_argument("path", help="the checkpoint to write")
    parser.add_argument("--teacher", default="ppo-v2")
    parser.add_argument("--games", type=int, default=10_000)
    arguments = parser.parse_args()
    clone(arguments.teacher, arguments.path, arguments.games)
    print(cardzoo.evaluate(arguments.path, "rule", deals=5000))

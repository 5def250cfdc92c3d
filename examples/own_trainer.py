"""A learner that is not PPO: soft actor-critic for discrete actions (Christodoulou, 2019), in self-play.

    python examples/own_trainer.py mine.safetensors --cards 8
    cardzoo exploit mine.safetensors

Seats don't alternate and are paid only at the end. So a decision's target is the value of the same seat's
next decision, which `cardzoo.collect` gives as `next`, or else the seat's payoff.
"""

import argparse

import torch
from torch import Tensor

import cardzoo

NETWORK = {"hidden": [128, 128]}
LEARNING_RATE, FIRST_TEMPERATURE, LAST_TEMPERATURE = 4e-3, 0.6, 0.02


def train(path: str, rounds: int, cards: int = 20, seed: int = 0) -> None:
    actor = cardzoo.new_policy("schnapsen", network=NETWORK, seed=seed, cards=cards)
    critic = cardzoo.new_policy("schnapsen", network=NETWORK, seed=seed + 1, cards=cards)  # a logit is a Q
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()])
    generator = torch.Generator().manual_seed(seed)

    for number in range(rounds):
        left = 1 - number / rounds
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * left
        temperature = LAST_TEMPERATURE * (FIRST_TEMPERATURE / LAST_TEMPERATURE) ** left

        data = cardzoo.collect(actor.as_agent(seed + number), games=512, seed=seed * rounds + number)
        observations, masks, actions, played, payoffs, following = map(
            torch.from_numpy,
            (data.observation, data.action_mask, data.action, data.probabilities, data.payoff, data.next),
        )
        with torch.no_grad():
            values = (played * critic.logits(observations, masks)[0]).sum(dim=1)
        targets: Tensor = torch.where(following >= 0, values[following], payoffs)

        for rows in torch.randperm(len(data), generator=generator).chunk(8):
            logits, guesses = actor.logits(observations[rows], masks[rows])
            action_values, _ = critic.logits(observations[rows], masks[rows])
            taken = action_values.gather(1, actions[rows, None])[:, 0]
            soft_values = action_values.detach() - temperature * logits.log_softmax(dim=1)
            gain = (logits.softmax(dim=1) * soft_values).sum(dim=1)
            errors = (taken - targets[rows]).square() + 0.1 * (guesses - targets[rows]).square()
            optimizer.zero_grad()
            (errors - gain).mean().backward()
            optimizer.step()

    cardzoo.save_policy(actor, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Soft actor-critic in self-play.")
    parser.add_argument("path", help="the checkpoint to write")
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--cards", type=int, default=20)
    arguments = parser.parse_args()
    train(arguments.path, arguments.rounds, arguments.cards)
    print(cardzoo.evaluate(arguments.path, "rule", deals=2000, seed=2**31))

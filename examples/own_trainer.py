"""A self-play trainer in one file, on `make_batch`: REINFORCE with a learnt baseline.

    python examples/own_trainer.py schnapsen --steps 1000000

It shows the one thing that turn-based games change. Seats don't alternate and are paid only at the end,
so each decision waits until its game is over, and then gets the payoff of the seat that made it.
"""

import argparse
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import cardzoo

GAMES_AT_ONCE = 128


class Learner(nn.Module):
    def __init__(self, features: int, actions: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(features, 128), nn.ReLU(), nn.Linear(128, actions + 1))

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[torch.distributions.Categorical, Tensor]:
        outputs = self.layers(observations)
        logits = outputs[:, :-1].masked_fill(masks == 0, -1e9)
        return torch.distributions.Categorical(logits=logits, validate_args=False), outputs[:, -1]

    @torch.no_grad()
    def act(self, observations: Any, masks: Any) -> Any:
        """All that `cardzoo.evaluate` needs of an agent."""
        policy, _ = self(torch.as_tensor(observations), torch.as_tensor(masks))
        return policy.sample().numpy()


def play_whole_games(batch: Any, learner: Learner) -> list[Tensor]:
    """One game at each table. Returns the decisions' observations, masks, actions and payoffs."""
    step, decisions = batch.reset(), []
    playing = np.ones(batch.num_envs, bool)
    payoffs = np.zeros((batch.num_envs, batch.num_players), np.float32)
    while playing.any():
        actions = learner.act(step.observation, step.action_mask)
        columns = (step.observation, step.action_mask, actions, step.player, np.arange(batch.num_envs))
        decisions.append([column[playing] for column in columns])
        step = batch.step(actions)
        payoffs[playing] += step.rewards[playing]  # zeros until the end
        playing &= ~step.done  # a finished table deals again by itself; that game is not used
    observations, masks, actions, seats, tables = map(np.concatenate, zip(*decisions, strict=True))
    return [torch.from_numpy(each) for each in (observations, masks, actions, payoffs[tables, seats])]


def train(game: str, steps: int, seed: int = 0) -> Learner:
    torch.manual_seed(seed)
    batch = cardzoo.make_batch(game, GAMES_AT_ONCE, seed=seed)
    learner = Learner(batch.num_features, batch.num_actions)
    optimizer = torch.optim.Adam(learner.parameters(), lr=3e-3)
    while steps > 0:
        observations, masks, actions, payoffs = play_whole_games(batch, learner)
        policy, values = learner(observations, masks)
        advantages = payoffs / payoffs.std() - values
        gain = policy.log_prob(actions) * advantages.detach() + 0.02 * policy.entropy()
        optimizer.zero_grad()
        (0.5 * advantages.square() - gain).mean().backward()
        optimizer.step()
        steps -= len(actions)
    return learner


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="REINFORCE in self-play.")
    parser.add_argument("game", nargs="?", default="schnapsen")
    parser.add_argument("--steps", type=int, default=1_000_000)
    arguments = parser.parse_args()
    trained = train(arguments.game, arguments.steps)
    for opponent in ("random", "rule"):
        print(cardzoo.evaluate(trained, opponent, arguments.game, deals=2000, seed=1))

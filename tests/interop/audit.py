"""Run a library's example, and compare what the library learns from with the games that were played.

    python audit.py LIBRARY GAME --steps N

It writes audit.json. Nothing is replaced: the real calls are only listened to.
"""

import json
import runpy
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from cardzoo.envs.episode import Episode

EXAMPLES = Path(__file__).parents[2] / "examples" / "libraries"


def listen(owner, method, listener):
    original = getattr(owner, method)

    def heard(*arguments, **keywords):
        listener(*arguments, **keywords)
        return original(*arguments, **keywords)

    setattr(owner, method, heard)


def decision(observation, mask, action):
    return hash(
        (np.asarray(observation, np.float32).tobytes(), np.asarray(mask, bool).tobytes(), int(action))
    )


class Trajectories:
    """The library's rows, cut where the library itself says that an episode ends."""

    def __init__(self):
        self.finished = []
        self._decisions, self._returns = defaultdict(list), defaultdict(float)

    def add(self, stream, made, reward, done):
        if made is not None:
            self._decisions[stream].append(made)
        self._returns[stream] += float(reward)
        if done:
            decisions, total = self._decisions.pop(stream, []), self._returns.pop(stream)
            if decisions:
                self.finished.append((tuple(decisions), total))


def hear_sb3(rows):
    from sb3_contrib import MaskablePPO

    def before_update(model):
        held = model.rollout_buffer
        dones = np.vstack([held.episode_starts[1:], model._last_episode_starts])
        for at in np.ndindex(dones.shape):
            made = decision(held.observations[at], held.action_masks[at], held.actions[at][0])
            rows.add(at[1], made, held.rewards[at], dones[at])

    listen(MaskablePPO, "train", before_update)


def hear_tianshou(rows):
    from tianshou.algorithm import PPO

    def before_update(algorithm, batch, buffer, indices):
        columns = (batch.info.env_id, batch.obs.obs, batch.obs.mask, batch.act, batch.rew, batch.terminated)
        for env, observation, mask, action, reward, done in zip(*columns, strict=True):
            rows.add(env, decision(observation, mask, action), reward, done)

    listen(PPO, "_preprocess_batch", before_update)


def hear_torchrl(rows):
    from torchrl.objectives.value import GAE

    def before_advantages(gae, rollout):
        now, then = rollout["seats"].numpy(), rollout["next", "seats"].numpy()
        for at in np.ndindex(now["mask"].shape):
            made = decision(now["observation"]["observation"][at], now["action_mask"][at], now["action"][at])
            rows.add(
                at[1], made if now["mask"][at] else None, then["reward"][at][0], then["terminated"][at][0]
            )

    listen(GAE, "__call__", before_advantages)


def hear_rllib(rows):
    runpy.run_path(f"{EXAMPLES}/rllib_ppo.py")  # it sets Ray up before importing it
    from ray.rllib.core.learner import Learner

    def before_update(learner, *, episodes, **_):
        for game in episodes:
            for agent, part in game.agent_episodes.items():
                for step in range(len(part)):
                    seen = part.get_observations(step)
                    made = decision(seen["observation"], seen["action_mask"], part.get_actions(step))
                    done = part.is_terminated and step == len(part) - 1
                    rows.add((game.id_, agent), made, part.get_rewards(step), done)

    listen(Learner, "update", before_update)


def replay(episode):
    """Each seat's decisions in a finished game, the deal, and how many actions were not legal."""
    again = Episode(
        episode.game, episode.options, np.frombuffer(bytearray(episode.opening), episode.states.dtype)
    )
    deal, illegal = again.observe_table().tobytes(), episode.forfeited_by is not None
    decisions = [[] for _ in range(episode.options.seats)]
    for action in episode.actions:
        observation, mask = again.observe(again.player)
        illegal += not mask[action]
        decisions[again.player].append(decision(observation, mask, action))
        again.step(action)
    return decisions, deal, illegal


def compare(episodes, trajectories):
    truth, deals, counts = defaultdict(list), set(), Counter()
    for episode in episodes:
        decisions, deal, illegal = replay(episode)
        deals.add(deal)
        counts.update(games=1, illegal=illegal, seats_that_acted=sum(map(bool, decisions)))
        for seat, (made, payoff) in enumerate(zip(decisions, episode.payoffs(), strict=True)):
            observation, mask = episode.observe(seat)
            waited = [decision(observation, np.arange(len(mask)) == 0, 0)]
            truth[tuple(made or waited)].append((seat, payoff, not made))

    seats = set()
    counts.update(trajectories=len(trajectories), not_one_seats_game=0, wrongly_paid=0, never_on_turn=0)
    for decisions, total in trajectories:
        fitting = [each for each in truth.get(decisions, ()) if each[1] == total]
        if fitting:
            truth[decisions].remove(fitting[0])
            seats.add(fitting[0][0])
            counts["never_on_turn"] += fitting[0][2]
        else:
            counts["wrongly_paid" if decisions in truth else "not_one_seats_game"] += 1
    return {**counts, "distinct_deals": len(deals), "seats": sorted(seats)}


def main(library, *arguments):
    sys.path.insert(0, str(EXAMPLES))
    episodes, rows = [], Trajectories()
    listen(Episode, "__init__", lambda episode, *_: episodes.append(episode))
    globals()[f"hear_{library}"](rows)
    sys.argv[1:] = arguments
    runpy.run_path(f"{EXAMPLES}/{library}_ppo.py", run_name="__main__")
    report = compare([each for each in episodes if not each.legal], rows.finished)
    report["ray_started"] = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    Path("audit.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])

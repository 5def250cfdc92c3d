"""Seeding, copying and the contract of the AEC and batch envs, for a game whose kernels stay in bounds."""

import copy
import io
import pickle
from typing import Any

import numpy as np

from cardzoo.envs.aec import CardEnv
from cardzoo.envs.batch import BatchEnv
from cardzoo.envs.check.state import CheckedState, groups_where
from cardzoo.envs.errors import IllegalActionError
from cardzoo.envs.view import agent_name

_OWN_GENERATOR = "Take all chance from the state's generator, as random_below(state, n) does"
_SEEDS_TO_COMPARE = 40


def check_replay(positions: list[CheckedState]) -> None:
    """The same seed and actions give the same states."""
    last = positions[-1]
    checked = CheckedState.dealt(last.env, last.origin.seed)
    for steps, expected in enumerate(positions):
        if steps:
            checked.step(last.origin.actions[steps - 1])
        if checked.states.tobytes() != expected.states.tobytes():
            culprit = "the same seed and actions give two results" if steps else "one seed gives two deals"
            raise checked.fault("seeding", f"{culprit}. {_OWN_GENERATOR}")


def check_seeds_differ(positions: list[CheckedState]) -> None:
    """Some other seed changes the episode."""
    last = positions[-1]
    for offset in range(1, _SEEDS_TO_COMPARE + 1):
        checked = CheckedState.dealt(last.env, last.origin.seed + offset)
        for steps, expected in enumerate(positions):
            if steps:
                checked.step(last.origin.actions[steps - 1])
            other = checked.copy()
            other.states["rng"] = expected.states["rng"]
            if other.states.tobytes() != expected.states.tobytes():
                return
    raise positions[0].fault("seeding", f"the next {_SEEDS_TO_COMPARE} seeds all give this same deal")


def check_batch(first: CheckedState, episodes: int, rng: np.random.Generator) -> None:
    """The batch plays the AEC env's games, though it deals into a used state and that into a blank one."""
    env, seed = first.env, first.origin.seed
    batch = BatchEnv(env.game, 1, seed=seed, threads=1, copy=True, options=env.options.non_default_options())
    step = batch.reset()
    env.reset(seed=seed)
    script = ["# and the same with cardzoo.make_batch(GAME, 1, seed=..., **options)"]
    for episode in range(episodes):
        while env.episode.legal:
            observation, mask = env.episode.observe(env.episode.player)
            differences = {
                "the seat on turn": step.player[0] != env.episode.player,
                "the mask": (step.action_mask[0] != mask).any(),
            }
            for name, layout, flags in (
                ("the observation", env.game.observation, step.observation[0] != observation),
                ("the state", env.game.state, batch.state()[0] != env.state()),
            ):
                if flags.any():
                    differences[f"{name}'s {groups_where(layout, flags)}"] = True
            if not any(differences.values()):
                action = rng.choice(np.flatnonzero(mask))
                step = batch.step([action])
                env.step(action)
                script.append(f"env.step({action})")
                differences["the payoffs"] = step.rewards[0].tolist() != list(env.rewards.values())
                differences["the end"] = step.done[0] != (not env.episode.legal)
            if names := [name for name, differs in differences.items() if differs]:
                raise first.copy(*script).fault(
                    "seeding",
                    f"in episode {episode + 1}, the batch and the AEC env differ in {' and '.join(names)}. "
                    "Does deal set every field that an earlier episode may have changed",
                )
        env.reset()
        script.append("env.reset()")


def check_mask(checked: CheckedState) -> None:
    """Only the seat on turn has a mask, and `step` accepts exactly its actions."""
    env, accepted = checked.as_env(), np.zeros(len(checked.game.action_names), np.int8)
    seen = [env.observe(agent) for agent in env.possible_agents]
    for action in range(len(accepted)):
        try:
            env.step(action)
        except IllegalActionError:
            continue
        accepted[action] = 1
        env = checked.as_env()
    for seat, observation in enumerate(seen):
        agent = agent_name(seat)
        if not env.observation_space(agent).contains(observation):
            raise checked.fault("invariants", f"{agent}'s observation is not in its space")
        if not np.array_equal(observation["action_mask"], accepted * (seat == checked.player)):
            raise checked.fault("invariants", f"{agent}'s mask is not what step accepts from that seat")


def check_copies(positions: list[CheckedState]) -> None:
    """A copy made in mid-game has the same future, the next deal included, and leaves the original alone."""
    middle, last = positions[(len(positions) - 1) // 2], positions[-1]
    env, actions = middle.as_env(), last.origin.actions[len(middle.origin.actions) :]
    copies = {"copy.deepcopy": copy.deepcopy(env), "pickle": _through_pickle(env)}
    futures = {name: _future(each, actions) for name, each in copies.items()}
    expected = _future(env, actions)
    for name, future in futures.items():
        if future != expected:
            raise middle.fault(
                "copying",
                f"after {name}, the actions {list(actions)} don't lead where they do in the original. "
                "Keep all that changes in the state",
            )


def _future(env: CardEnv, actions: tuple[int, ...]) -> list[Any]:
    future: list[Any] = [env.text()]
    for action in actions:
        if not env.episode.legal >> action & 1:
            break
        env.step(action)
        future.append(_fields(env))
    future += [env.text(), env.rewards]
    env.reset()
    return [*future, _fields(env)]


def _fields(env: CardEnv) -> list[bytes]:
    """The state without its padding, which NumPy does not copy."""
    states = env.episode.states
    return [states[name].tobytes() for name in states.dtype.names or ()]


def _through_pickle(env: CardEnv) -> CardEnv:
    # The definition goes by reference, so that a game made inside a function can be checked too.
    definition = (env.game, env.game.options)

    class Writer(pickle.Pickler):
        def persistent_id(self, obj: Any) -> int | None:
            return next((index for index, each in enumerate(definition) if each is obj), None)

    class Reader(pickle.Unpickler):
        def persistent_load(self, pid: Any) -> Any:
            return definition[pid]

    Writer(buffer := io.BytesIO()).dump(env)
    restored: CardEnv = Reader(io.BytesIO(buffer.getvalue())).load()
    return restored

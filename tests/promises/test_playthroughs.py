"""One seeded episode for each main setup, written out in full, pins what an env version does.

A released version's files never change. To write those of a new game or version:

    WRITE_PLAYTHROUGHS=schnapsen .venv/bin/pytest tests/promises/test_playthroughs.py
"""

import hashlib
import os
from pathlib import Path

import numpy as np
from playing import dealt, legal_indices, payoffs, random_actions
from setups import MAIN_SETUPS, main_setups, setup_id

from cardzoo.envs.game import find_game

FOLDER = Path(__file__).with_name("playthroughs")
STEPS_IN_FULL = 30  # later ones take a line each, which keeps the files of long matches readable


def path_of(game, options):
    return FOLDER / f"{setup_id(find_game(game).id, options)}.txt"


def compact(features, layout):
    """The groups that aren't all zeros, each as its indices, with the value wherever that isn't 1."""
    groups = []
    for name, span in layout.items():
        values = features[span]
        parts = [f"{at}" if values[at] == 1 else f"{at}:{values[at]:.4g}" for at in np.flatnonzero(values)]
        groups += [f"{name}={','.join(parts)}"] * bool(parts)
    return " ".join(groups)


def in_full(env):
    lines = [env.text(), env.text(env.agent_selection)]
    for agent in env.possible_agents:
        lines.append(f"{agent} observes {compact(env.observe(agent)['observation'], env.observation_layout)}")
    hidden = {name: span for name, span in env.state_layout.items() if name not in env.observation_layout}
    return "\n".join([*lines, f"state adds {compact(env.state(), hidden)}"])


def playthrough(game, options):
    env = dealt(game, options, seed=1)
    names = env.action_names
    sizes = " ".join(f"{name}:{span.stop - span.start}" for name, span in env.observation_layout.items())
    as_released = str(env.options).removesuffix(" bettler=True")
    lines = [f"{env.game.id} {as_released}", f"actions {' '.join(names)}", f"observation {sizes}"]
    for step, action in enumerate(random_actions(env, seed=1)):
        table = in_full(env)
        choice = f"{env.agent_selection} takes {names[action]} of"
        choice = " ".join([choice, *(names[each] for each in legal_indices(env))])
        if step < STEPS_IN_FULL:
            lines += ["", f"# {step}", table, choice]
        else:
            lines.append(f"# {step} {hashlib.sha256(table.encode()).hexdigest()[:8]} {choice}")
        env.step(action)
    lines += ["", "# end", in_full(env), f"payoffs {payoffs(env)}"]
    env.reset()
    return "\n".join([*lines, "", "# the next deal", env.text(), ""])


@main_setups
def test_the_version_plays_as_it_always_has(game, options):
    path, text = path_of(game, options), playthrough(game, options)
    if os.environ.get("WRITE_PLAYTHROUGHS") == game:
        path.write_text(text, "utf-8", newline="\n")
    assert path.exists(), f"Write {path.name} by running this test with WRITE_PLAYTHROUGHS={game}."
    assert text.splitlines() == path.read_text("utf-8").splitlines()


def test_every_file_belongs_to_a_setup():
    assert set(FOLDER.glob("*.txt")) <= {path_of(*setup) for setup in MAIN_SETUPS}

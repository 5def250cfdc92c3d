"""The OpenEnv example, served on loopback and played through that library's own client."""

import re
import runpy
import socket
import threading
from pathlib import Path

import pytest
import uvicorn
from openenv.core import GenericEnvClient

import cardzoo

EXAMPLE = Path(__file__).parents[2] / "examples/language_models/openenv_server.py"


@pytest.fixture(scope="module")
def connect():
    server = uvicorn.Server(uvicorn.Config(runpy.run_path(str(EXAMPLE))["app"], log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        yield lambda: GenericEnvClient(base_url=address, message_timeout_s=300).sync()
        server.should_exit = True
        thread.join()


def payoffs_by_seat(game, seed):
    """What each seat would win against `rule`, by always making its first legal move."""
    rule, env, payoffs = cardzoo.load_agent("rule", game), cardzoo.make(game), []
    for seat in env.possible_agents:
        env.reset(seed=seed)
        while not env.terminations[seat]:
            observation, mask = env.observe(env.agent_selection).values()
            env.step(mask.argmax() if env.agent_selection == seat else rule.act(observation, mask))
        payoffs.append(env.rewards[seat])
    return payoffs


@pytest.mark.parametrize("game", ["schnapsen", "dreierschnapsen", "snip_snap_snorum"])
def test_two_sessions_side_by_side_are_paid_what_their_games_pay(connect, game):
    with connect() as one, connect() as other:
        results = {seed: (env, env.reset(seed=seed, game=game)) for seed, env in enumerate((one, other))}
        for seed, (env, result) in results.items():
            while not result.done:
                moves = re.findall(r"^- (\S+): ", result.observation["prompt"], re.MULTILINE)
                assert len(moves) > 1 and result.reward == 0
                result = env.step({"reply": f"Let me see. **Move:** {moves[0]}"})
            assert result.reward in payoffs_by_seat(game, seed) and env.state()["step_count"] > 0


def test_unusable_replies_are_explained_and_then_lose(connect):
    with connect() as env:
        env.reset(seed=0, options={"rules": "standard"})
        results = [env.step({"reply": "Hmm."}) for _ in range(3)]
        with pytest.raises(RuntimeError, match="Name a registered game"):
            env.reset(opponent="py:mine.py:agent")
    assert "does not say which move" in results[0].observation["prompt"]
    assert [(result.done, result.reward) for result in results] == [(False, 0), (False, 0), (True, -3)]

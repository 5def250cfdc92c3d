"""`TextAgent`, with functions for models, and with the `openai` client against a server on loopback."""

import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from setups import each_game
from tiny_runs import ROOT

import cardzoo
from cardzoo import CardzooError, IllegalActionError, TextAgent


def offered(prompt):
    return re.findall(r"^- (\S+): ", prompt, re.MULTILINE)


def first_move(prompt):
    return f"I will play {offered(prompt)[0]}."


class FirstMove:
    def act(self, observations, masks):
        return masks.argmax(axis=1)


def first_turns(count):
    step = cardzoo.make_batch("schnapsen", count, seed=0, history=True)
    seen = step.reset()
    return seen.observation, seen.action_mask, step.history()


@each_game
def test_it_plays_what_its_replies_say_and_is_asked_only_where_there_is_a_choice(game):
    prompts = []
    agent = TextAgent(lambda prompt: prompts.append(prompt) or first_move(prompt), game)
    result, plain = (cardzoo.evaluate(each, "rule", game, deals=4, seed=0) for each in (agent, FirstMove()))
    assert (result.mean_payoff, result.ci95) == (plain.mean_payoff, plain.ci95)
    assert min(len(offered(prompt)) for prompt in prompts) > 1
    assert all(prompt.startswith(agent.text.rules) for prompt in prompts)
    assert result.tallies == {"agent": {"replies": len(prompts)}}


def test_its_calls_run_side_by_side():
    meeting = threading.Barrier(4, timeout=60)
    observations, masks, histories = first_turns(8)
    agent = TextAgent(lambda prompt: [meeting.wait(), first_move(prompt)][1], "schnapsen", workers=4)
    assert agent.act(observations, masks, histories).tolist() == masks.argmax(axis=1).tolist()


def test_it_asks_again_with_the_reason():
    def reply(prompt):
        return (
            first_move(prompt)
            if "You replied 'Move: claim'. claim is not legal now" in prompt
            else "Move: claim"
        )

    agent = TextAgent(reply, "schnapsen")
    agent.act(*first_turns(3))
    assert agent.tallies == {"replies": 6, "unusable replies": 3}


def test_unusable_replies_are_a_fault_that_costs_only_their_games():
    agent = TextAgent(
        lambda prompt: "No." if "- AS" in prompt else first_move(prompt), "schnapsen", attempts=2
    )
    with pytest.raises(IllegalActionError, match=r"no usable reply in 2 tries.*does not say which move"):
        cardzoo.evaluate(agent, "rule", deals=10, seed=0)
    result = cardzoo.evaluate(agent, "rule", deals=10, seed=0, on_fault="forfeit")
    unusable = result.tallies["agent"]["unusable replies"]
    assert 0 < unusable < 2 * 20 and f"{unusable} unusable replies" in str(result)
    assert result.to_dict()["faults"]["agent"]["games"] == unusable / 2


def test_a_failed_call_ends_the_calls_that_have_not_begun():
    calls, go_on, workers = itertools.count(), threading.Event(), set()

    def reply(prompt):
        workers.add(threading.current_thread())
        if next(calls):
            go_on.wait(60)
        raise ConnectionError

    with pytest.raises(ConnectionError):
        TextAgent(reply, "schnapsen", workers=1).act(*first_turns(50))
    go_on.set()
    workers.pop().join(60)
    assert next(calls) <= 2


def test_what_it_cannot_do_is_refused():
    with pytest.raises(CardzooError, match="must return a string, not None"):
        TextAgent(lambda prompt: None, "schnapsen").act(*first_turns(1))
    with pytest.raises(CardzooError, match="probabilities of its moves are not known"):
        TextAgent(first_move, "schnapsen").probabilities(*first_turns(1))
    with pytest.raises(CardzooError, match="rules"):
        cardzoo.evaluate(TextAgent(first_move, "schnapsen"), "rule", deals=2, rules="vu")


def test_the_openai_example_outlasts_a_rate_limit(command, monkeypatch):
    requests = []

    class Chat(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, asked["model"]))
            message = {"role": "assistant", "content": first_move(asked["messages"][0]["content"])}
            self.send_response(429 if len(requests) == 1 else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"index": 0, "message": message}]}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Chat) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        agent = f"py:{ROOT}/examples/language_models/openai_agent.py:chat_model:model=tiny,workers=1"
        arguments = ("--game", "schnapsen", "-o", "rules=vu", "--deals", 2, "--json")
        status, out, _ = command("eval", agent, "rule", *arguments)
        server.shutdown()
    assert status == 0 and json.loads(out)["tallies"] == {"agent": {"replies": len(requests) - 1}}
    assert set(requests) == {("/v1/chat/completions", "tiny")}

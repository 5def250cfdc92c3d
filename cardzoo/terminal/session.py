"""One game in the terminal, among agents and at most one person."""

import contextlib
import secrets
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import as_agent, load_agent, trained_for
from cardzoo.envs.base.errors import CardzooError, whole_number
from cardzoo.envs.base.seeding import agent_seed, checked_seed, deal_streams
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.narration import Event, Voice, spelled
from cardzoo.envs.display.drawing.terminal import Screen
from cardzoo.envs.display.scenes import Scene, scene_at
from cardzoo.envs.play.episode import Episode
from cardzoo.envs.play.timeline import Timeline
from cardzoo.envs.records.record import Record, require_new_file
from cardzoo.table_agents import (
    OPPONENTS,
    choose_action,
    distinct_names,
    hint_probabilities,
    short_name,
    told_hint,
)
from cardzoo.terminal.prompt import HELP, LeftTheTable, ask_move
from cardzoo.training.evaluation.head_to_head import setting_for

DEFAULT_GAME = "schnapsen"


def game_for(
    agents: Sequence[str], game: str | None, options: Mapping[str, Any]
) -> tuple[Game, dict[str, Any]]:
    """The first checkpoint among `agents` brings its game and options, as in `eval`."""
    checkpoint = next((agent for agent in agents if trained_for(agent)), None)
    return setting_for(checkpoint, None, game or (None if checkpoint else DEFAULT_GAME), options)


class Session:
    """`agents` take the seats other than the person's in order, and the last of them all that are left."""

    def __init__(
        self,
        game: Game,
        options: dict[str, Any],
        agents: Sequence[str],
        *,
        person: int | None,
        viewer: int | None,
        seed: int | None,
    ) -> None:
        self.game, self.options, self.person = game, options, person
        resolved = game.parse_options(options)
        if viewer is not None:
            whole_number("--seat", viewer, 0, resolved.seats - 1)
        free = [seat for seat in range(resolved.seats) if seat != person]
        if len(agents) > len(free):
            raise CardzooError(f"{len(agents)} agents are named, but this game has room for {len(free)}.")
        self.seed = checked_seed(secrets.randbelow(10**9) if seed is None else seed)
        names = dict(zip(free, [*agents, *[agents[-1]] * len(free)], strict=False))
        self.agents = {
            seat: as_agent(name, game, options, agent_seed(self.seed, seat)) for seat, name in names.items()
        }
        players = [short_name(names[seat]) if seat in names else "you" for seat in range(resolved.seats)]
        self.voice = Voice(distinct_names(players, person), viewer, person)
        self.timeline = Timeline(Episode.dealt(game, resolved, deal_streams(self.seed, 1).item()))
        self.screen = Screen()

    def run(self, *, delay: float, record: Path | None) -> None:
        """The record is written however the game stops."""
        if record is not None:
            require_new_file(record)
        chosen = ", ".join(f"{key}={value}" for key, value in self.timeline.options if value is not None)
        narrator = self.timeline.engine.narrator
        self.screen.say(f"{narrator.title or self.game.id} ({chosen})", "bold")
        if self.person is not None:
            self.screen.tell(Event(aim.text) for aim in list(narrator.rulebook(self.timeline.options))[:1])
            self.screen.say(HELP, "dim")
        try:
            with contextlib.suppress(LeftTheTable):
                self._play(delay)
        finally:
            self.screen.say(f"--seed {self.seed} deals these cards again.", "dim")
            if record is not None:
                players = [
                    "human" if seat == self.person else name for seat, name in enumerate(self.voice.names)
                ]
                Record.of(self.timeline.episode, players).save(record)
                self.screen.say(f"The record is in {record}.")

    def _play(self, delay: float) -> None:
        timeline, shown = self.timeline, 0
        while True:
            scene = scene_at(timeline, shown, self.voice)
            self._show(scene)
            shown += 1
            if scene.payoffs:
                return
            if scene.turn is None or scene.turn != self.person:
                time.sleep(delay * (3 if scene.turn is None else 1))
            if scene.turn in self.agents:
                timeline.step(choose_action(self.agents[scene.turn], timeline.episode))
            elif scene.turn is not None:
                name = ask_move(self.screen, scene, self.game.action_names, self._hint)
                timeline.step(self.game.action_names.index(name))

    def _show(self, scene: Scene) -> None:
        if self.person is None or scene.mover in (None, self.person):
            self.screen.say()
        self.screen.tell(scene.events)
        if self.person is None or scene.turn in (None, self.person):
            self.screen.draw(scene, self.voice.viewer or 0)

    @cached_property
    def _adviser(self) -> Agent:
        for name in reversed(list(OPPONENTS)[1:]):
            with contextlib.suppress(CardzooError):
                return load_agent(name, self.game, seed=self.seed, **self.options)
        raise CardzooError(f"{self.game.id} has no agent but `random`.")

    def _hint(self) -> str:
        chances = hint_probabilities(self._adviser, self.timeline.episode)
        likely = (f"{spelled(name)} {chance:.0%}" for name, chance in chances.items() if chance >= 0.005)
        choices = scene_at(self.timeline, -1, self.voice).choices
        return f"{told_hint(self._adviser.name, chances, choices)}\n{', '.join(likely)}"

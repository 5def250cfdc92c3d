"""The requests that the page makes. They are private to it, and may change with any release."""

import itertools
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from cardzoo.envs.base.errors import CardzooError, unknown, whole_number
from cardzoo.envs.base.files import decode_text
from cardzoo.envs.base.seeding import checked_seed, deal_streams, derived_seed
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.narration import rank_and_suit
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.display.scenes import cards_in_use, scene_at
from cardzoo.envs.play.episode import Episode
from cardzoo.envs.play.timeline import Timeline
from cardzoo.envs.records.record import Record, plain_name
from cardzoo.web import lobby
from cardzoo.web.guard import RECORDS_PATH
from cardzoo.web.lessons import lesson
from cardzoo.web.roster import Roster
from cardzoo.web.tables import MAX_MOVES, Hall, Table

MAX_NAME = 24
SCENES_AT_ONCE = 60
Json = dict[str, Any]
Name = Annotated[str, Field(max_length=MAX_NAME)]


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Rules(Form):
    game: str
    options: dict[str, str | int | float | bool | None] = Field(default_factory=dict, max_length=32)


class Seat(Form):
    agent: str | None = None
    """None for a person."""
    name: Name = ""


class NewTable(Rules):
    seats: list[Seat]
    host: int | None = None
    """The seat of the person who opens the table. By default the first without an agent."""


class Guest(Form):
    name: Name = ""


class Move(Form):
    action: str
    moves: int


class Routes:
    def __init__(self, games: Sequence[Game], roster: Roster, seed: int | None) -> None:
        self.games, self.roster, self.hall = {game.id: game for game in games}, roster, Hall()
        self._seed, self._opened = seed, itertools.count()
        self.router = APIRouter()
        for method, path, route in (
            ("GET", "/api/games", self.list_games),
            ("POST", "/api/rules", self.check_rules),
            ("POST", "/api/tables", self.open_table),
            ("POST", "/api/lessons", self.open_lesson),
            ("POST", RECORDS_PATH, self.open_record),
            ("POST", "/api/invitations/{code}", self.accept),
            ("GET", "/api/seats/{key}", self.look),
            ("POST", "/api/seats/{key}/moves", self.move),
            ("GET", "/api/seats/{key}/hint", self.hint),
            ("GET", "/api/seats/{key}/record", self.record),
        ):
            self.router.add_api_route(path, route, methods=[method], response_model=None)

    def list_games(self) -> Json:
        return {"games": [lobby.describe(game) for game in sorted(self.games.values(), key=lobby.title)]}

    def check_rules(self, rules: Rules) -> Json:
        """What follows from a choice of options."""
        game, options = self._parse(rules, "long")
        agents = {"agents": self.roster.labels(game, options), "best": self.roster.best(game, options)}
        return {"options": options.model_dump(), "seats": options.seats} | agents

    def open_table(self, wish: NewTable) -> Json:
        game, options = self._parse(wish, "long")
        if len(wish.seats) != options.seats:
            raise CardzooError(f"This game has {options.seats} seats, not {len(wish.seats)}.")
        agents = {seat: each.agent for seat, each in enumerate(wish.seats) if each.agent is not None}
        for label in agents.values():
            self.roster.require(label, game, options)
        people = [seat for seat in range(options.seats) if seat not in agents]
        if wish.host not in (None, *people):
            raise CardzooError("The host needs a seat without an agent.")
        people.sort(key=lambda seat: seat != wish.host)
        names = [
            each.agent or plain_name(each.name) or f"Player {seat + 1}"
            for seat, each in enumerate(wish.seats)
        ]
        seed = self._next_seed()
        timeline = Timeline(Episode.dealt(game, options, deal_streams(seed, 1).item()))
        return {"key": self.hall.open(Table(timeline, names, agents, derived_seed(seed, 1)), people)}

    def open_lesson(self, rules: Rules) -> Json:
        game, options = self._parse(rules, "short")
        return {"key": self.hall.open(lesson(game, options, self.roster, self._next_seed()), ())}

    async def open_record(self, request: Request) -> Json:
        text = decode_text(await request.body(), "The record")
        record = await run_in_threadpool(Record.from_json, text)
        self._game(record.game)
        if len(record.actions) > MAX_MOVES:
            raise CardzooError(f"A table takes {MAX_MOVES:,} moves at most, and this record has more.")
        return {"key": self.hall.open(Table(record.timeline, record.players, fixed=True), ())}

    def accept(self, code: str, guest: Guest) -> Json:
        return {"key": self.hall.accept(code, plain_name(guest.name))}

    def look(
        self, key: str, start: Annotated[int | None, Query(ge=0)] = None, view: int | None = None
    ) -> Json:
        """Scenes from `start` on, by default the latest. A key without a seat may take any `view`."""
        access = self.hall.access(key)
        table, seat, timeline = access.table, access.seat, access.table.timeline
        if seat is None and view is not None:
            whole_number("view", view, 0, len(table.names) - 1)
        invitations = self.hall.invitations(table)
        with table.lock:
            if start is None or start + SCENES_AT_ONCE > len(timeline.moments):
                table.let_agents_move(self.roster)
            total, voice = len(timeline.moments), table.voice(view if seat is None else seat, seat)
            start = max(total - SCENES_AT_ONCE, 0) if start is None else min(start, total)
            scenes = [
                scene_at(timeline, index, voice) for index in range(start, min(start + SCENES_AT_ONCE, total))
            ]
            return {
                "title": lobby.title(timeline.game),
                "game": timeline.game.id,
                "options": timeline.options.model_dump(),
                "ranks": _ranks(timeline),
                "seat": seat,
                "names": voice.names,
                "invited": list(invitations.values()),
                "invitations": invitations if access.is_host else {},
                "finished": table.finished,
                "total": total,
                "start": start,
                "scenes": [asdict(scene) for scene in scenes],
            }

    def move(self, key: str, move: Move) -> Json:
        access = self.hall.access(key)
        with access.table.lock:
            access.table.move(access.seat, move.action, move.moves)
        return {}

    def hint(self, key: str, agent: str | None = None) -> Json:
        access = self.hall.access(key)
        table, episode = access.table, access.table.timeline.episode
        with table.lock:
            table.require_turn(access.seat)
            agent = agent or self.roster.best(episode.game, episode.options)
            self.roster.require(agent, episode.game, episode.options)
            return {
                "agent": agent,
                "agents": self.roster.labels(episode.game, episode.options),
                "chances": list(self.roster.hint(agent, episode, table.seed).items()),
            }

    def record(self, key: str) -> Response:
        access = self.hall.access(key)
        with access.table.lock:
            content = access.table.record(access.seat).to_json()
        disposition = f'attachment; filename="{access.table.timeline.game.name}.json"'
        return Response(content, media_type="application/json", headers={"Content-Disposition": disposition})

    def _next_seed(self) -> int:
        return checked_seed(None if self._seed is None else self._seed + next(self._opened))

    def _game(self, game_id: str) -> Game:
        if game_id not in self.games:
            raise CardzooError(unknown("game at this table:", game_id, self.games))
        return self.games[game_id]

    def _parse(self, rules: Rules, length: Literal["long", "short"]) -> tuple[Game, GameOptions]:
        game = self._game(rules.game)
        narrator = game.load_engine().narrator
        shortened = narrator.short_game if length == "short" else {}
        return game, game.parse_options({**narrator.long_game, **rules.options, **shortened})


def _ranks(timeline: Timeline) -> list[str]:
    """Of the deck, for the chart of played cards. None unless it is French-suited."""
    cards = cards_in_use(timeline)
    return list(dict.fromkeys(card[0] for card in cards)) if all(map(rank_and_suit, cards)) else []

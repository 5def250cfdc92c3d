"""The requests that the page makes, and what each may hold. They are the page's own, and change with it."""

import itertools
import threading
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from cardzoo.baselines.registry import rule_or_random
from cardzoo.envs.cards import rank_and_suit
from cardzoo.envs.episode import Timeline
from cardzoo.envs.errors import CardzooError, unknown, whole_number
from cardzoo.envs.files import decode_text
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.text.records import Record, plain_name
from cardzoo.envs.text.scenes import cards_in_use, rulebook
from cardzoo.envs.validation import checked_seed
from cardzoo.table_agents import HUMAN, Player
from cardzoo.web import lessons, lobby
from cardzoo.web.lobby import Json
from cardzoo.web.tables import MAX_MOVES, Refusal, Table, Tables

RECORDS_PATH = "/api/records"
REVIEWS_AT_ONCE = 2
SCENES_AT_ONCE = 60

Name = Annotated[str, Field(max_length=24)]
Chosen = Annotated[dict[str, str | int | float | bool | None], Field(max_length=32)]


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Rules(Form):
    game: str
    options: Chosen = Field(default_factory=dict)


class ChangedRules(Rules):
    previous: Chosen | None = None
    """The options before the latest change. If given, those that no longer fit are dropped."""


class Seat(Form):
    agent: str | None = None
    """None for a person."""
    name: Name = ""
    """A person's."""


class NewTable(Rules):
    seats: list[Seat]
    host: int | None = None
    """The seat of the person who opens the table. By default the first without an agent."""


class Guest(Form):
    name: Name = ""


class NewLink(Form):
    seat: int


class Move(Form):
    action: str
    moves: int


class Routes:
    def __init__(self, games: Sequence[Game], opponents: lobby.Opponents, seed: int | None) -> None:
        self.games, self.opponents, self.tables = {game.id: game for game in games}, opponents, Tables()
        self._seed, self._opened = seed, itertools.count()
        self._review_places = threading.Semaphore(REVIEWS_AT_ONCE)
        self.router = APIRouter()
        for method, path, route in (
            ("GET", "/api/games", self.list_games),
            ("POST", "/api/rules", self.check_rules),
            ("POST", "/api/rulebook", self.show_rules),
            ("POST", "/api/tables", self.open_table),
            ("POST", "/api/lessons", self.open_lesson),
            ("POST", RECORDS_PATH, self.open_record),
            ("GET", "/api/invitations/{code}", self.invitation),
            ("POST", "/api/invitations/{code}", self.accept),
            ("GET", "/api/seats/{key}", self.look),
            ("POST", "/api/seats/{key}/moves", self.move),
            ("GET", "/api/seats/{key}/hint", self.hint),
            ("POST", "/api/seats/{key}/reasons", self.reasons),
            ("GET", "/api/seats/{key}/record", self.record),
            ("GET", "/api/seats/{key}/review", self.review),
            ("POST", "/api/seats/{key}/invitations", self.invite_again),
            ("POST", "/api/seats/{key}/rematch", self.rematch),
        ):
            self.router.add_api_route(path, route, methods=[method], response_model=None)

    # The lobby

    def list_games(self) -> Json:
        return {"games": [lobby.describe(game) for game in sorted(self.games.values(), key=lobby.title)]}

    def check_rules(self, rules: ChangedRules) -> Json:
        """What follows from a choice of options."""
        game, chosen = self._game(rules.game), rules.options
        if rules.previous is not None:
            chosen = lobby.still_fitting(game, chosen, rules.previous)
        options = lobby.resolved(game, chosen)
        return self.opponents.offer(game, options) | {
            "chosen": chosen,
            "options": options.model_dump(),
            "unused": lobby.unused_options(game, chosen),
            "seats": options.seats,
        }

    def show_rules(self, rules: Rules) -> Json:
        game, options = self._parse(rules)
        return {"title": lobby.title(game), "topics": rulebook(game, options)}

    def open_table(self, wish: NewTable) -> Json:
        game, options = self._parse(wish)
        if len(wish.seats) != options.seats:
            raise CardzooError(f"This game has {options.seats} seats, not {len(wish.seats)}.")
        people = [seat for seat, each in enumerate(wish.seats) if each.agent is None]
        if wish.host not in (None, *people):
            raise CardzooError("The host needs a seat without an agent.")
        people.sort(key=lambda seat: seat != wish.host)
        players = [
            Player(plain_name(each.name) or f"Player {seat + 1}", plain_name(each.name) or HUMAN)
            if each.agent is None
            else self.opponents.player(each.agent, game, options)
            for seat, each in enumerate(wish.seats)
        ]
        return {"key": self.tables.open(self._dealt(game, options, players), people)}

    def open_lesson(self, rules: Rules) -> Json:
        game = self._game(rules.game)
        options = lobby.resolved(game, {**game.load_engine().narrator.first_game, **rules.options})
        lesson = lessons.lesson(game, options)
        return self._open_fixed(lesson.examples[-1].timeline, lesson.names, lesson)

    async def open_record(self, request: Request) -> Json:
        text = decode_text(await request.body(), "The record")
        record = await run_in_threadpool(Record.from_json, text)
        self._game(record.game)
        if len(record.actions) > MAX_MOVES:
            raise CardzooError(f"A table takes {MAX_MOVES:,} moves at most, and this record has more.")
        return self._open_fixed(record.timeline, record.players)

    # Friends

    def invitation(self, code: str) -> Json:
        """Refused unless its seat is still free."""
        return {"title": lobby.title(self.tables.invited(code).table.timeline.game)}

    def accept(self, code: str, guest: Guest) -> Json:
        return {"key": self.tables.accept(code, plain_name(guest.name))}

    def invite_again(self, key: str, link: NewLink) -> Json:
        self.tables.invite_again(self.tables.access(key), link.seat)
        return {}

    def rematch(self, key: str) -> Json:
        """A new game for the same players, begun by the second of them. Whoever asks later joins it."""
        access = self.tables.access(key)
        if access.rematch:
            return {"key": access.rematch.key}
        old = access.table
        if old.fixed or not old.finished:
            raise Refusal(409, "Only a game that was played to its end here can be played again.")
        table = self._dealt(old.timeline.game, old.timeline.options, [*old.players[1:], old.players[0]])
        return {"key": self.tables.open_rematch(access, table)}

    # At a table

    def look(
        self,
        key: str,
        start: Annotated[int | None, Query(ge=0)] = None,
        view: int | Literal["all"] | None = None,
        think: bool = True,
    ) -> Json:
        """Scenes from `start` on, by default the latest. With `think`, agents that are on turn move first.

        A seat gets its own view until the game is over. Then, or without a seat, any `view` may be taken.
        """
        access = self.tables.access(key)
        table, seat, timeline = access.table, access.seat, access.table.timeline
        viewer = seat
        if view is not None and (seat is None or table.finished):
            viewer = None if view == "all" else whole_number("view", view, 0, len(table.players) - 1)
        if think and (start is None or start + SCENES_AT_ONCE > table.scene_count):
            table.let_agents_move()
        invitations = self.tables.invitations(table)
        with table.lock:
            table.absent -= {seat}
            total, voice = table.scene_count, table.voice(viewer, seat)
            start = max(total - SCENES_AT_ONCE, 0) if start is None else min(start, total)
            return {
                "title": lobby.title(timeline.game),
                "game": timeline.game.id,
                "options": (table.lesson or timeline).options.model_dump(),
                **_deck(timeline),
                "lesson": table.lesson and _lesson(table.lesson, timeline.game),
                "seat": seat,
                "names": voice.names,
                "friends": [each for each in table.people if each != seat],
                "is_host": access.is_host,
                "invited": list(invitations.values()),
                "absent": sorted(table.absent - set(invitations.values())),
                "invitations": invitations if access.is_host else {},
                "rematch_asked_by": access.rematch and access.rematch.asked_by,
                "finished": table.finished,
                "total": total,
                "start": start,
                "scenes": [asdict(scene) for scene in table.scenes(start, start + SCENES_AT_ONCE, voice)],
            }

    def move(self, key: str, move: Move) -> Json:
        access = self.tables.access(key)
        with access.table.lock:
            access.table.timeline.step(access.table.legal_action(access.seat, move.action, move.moves))
        return {}

    def hint(self, key: str, agent: str | None = None) -> Json:
        access = self.tables.access(key)
        with access.table.lock:
            access.table.require_turn(access.seat)
            turn = access.table.snapshot()
        game, options = turn.timeline.game, turn.timeline.options
        offer = self.opponents.offer(game, options)
        adviser = self.opponents.player(agent or offer["best"], game, options)
        assert adviser.agent is not None
        chances = turn.hint(adviser.agent)
        advice = turn.advice(adviser.name, chances)
        return offer | {"agent": adviser.recorded_as, "chances": list(chances.items()), "advice": advice}

    def reasons(self, key: str, move: Move) -> Json:
        access = self.tables.access(key)
        with access.table.lock:
            action = access.table.legal_action(access.seat, move.action, move.moves)
            turn = access.table.snapshot()
        return {"reasons": turn.reasons_for(action)}

    def record(self, key: str) -> Response:
        access = self.tables.access(key)
        with access.table.lock:
            if access.seat is not None and not access.table.finished:
                raise Refusal(409, "A record shows every card, so it has to wait for the end of the game.")
            content = access.table.record().to_json()
        disposition = f'attachment; filename="{access.table.timeline.game.name}.json"'
        return Response(content, media_type="application/json", headers={"Content-Disposition": disposition})

    def review(self, key: str, seat: int, start: Annotated[int, Query(ge=0)] = 0) -> Json:
        """That seat's decisions from `start` on, as far as they are judged. Asking for more judges more."""
        table = self.tables.access(key).table
        with table.lock:
            review = table.review(seat)
        if start >= len(review.decisions):
            review.advance(self._review_places)
        # Read first, so that `finished` never comes without the last decisions.
        state = {"finished": review.finished, "progress": review.progress}
        return state | {"decisions": review.decisions[start:]}

    def _dealt(self, game: Game, options: GameOptions, players: list[Player]) -> Table:
        seed = checked_seed(None if self._seed is None else self._seed + next(self._opened))
        return Table.dealt(game, options, players, self.opponents.pool, seed)

    def _open_fixed(self, timeline: Timeline, names: list[str], lesson: lessons.Lesson | None = None) -> Json:
        players = [Player(name, name) for name in names]
        table = Table(timeline, players, self.opponents.pool, fixed=True, lesson=lesson)
        return {"key": self.tables.open(table, ())}

    def _game(self, game_id: str) -> Game:
        if game_id not in self.games:
            raise CardzooError(unknown("game at this table:", game_id, self.games))
        return self.games[game_id]

    def _parse(self, rules: Rules) -> tuple[Game, GameOptions]:
        game = self._game(rules.game)
        return game, lobby.resolved(game, rules.options)


def _deck(timeline: Timeline) -> Json:
    """For the chart of played cards. Empty unless the deck is French-suited."""
    cards = cards_in_use(timeline)
    french = cards if all(map(rank_and_suit, cards)) else []
    return {
        "ranks": list(dict.fromkeys(card[0] for card in french)),
        "suits": list(dict.fromkeys(card[1] for card in french)),
    }


def _lesson(lesson: lessons.Lesson, game: Game) -> Json:
    """`wish` opens a table at which to try it out."""
    others = [Seat(agent=rule_or_random(game))] * (lesson.options.seats - 1)
    wish = {"game": game.id, "options": lesson.options.model_dump(), "seats": [Seat(), *others]}
    return {"titles": lesson.titles, "starts": lesson.starts, "wish": wish}

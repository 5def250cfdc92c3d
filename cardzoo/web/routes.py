"""The requests that the page makes."""

import itertools
import threading
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from cardzoo.envs.episode import Episode, Timeline
from cardzoo.envs.errors import CardzooError, unknown, whole_number
from cardzoo.envs.files import decode_text
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.text.narration import rank_and_suit
from cardzoo.envs.text.records import Record, plain_name
from cardzoo.envs.text.scenes import cards_in_use, scene_at
from cardzoo.envs.validation import checked_seed, deal_streams, derived_seed
from cardzoo.table_agents import told_hint
from cardzoo.web import lessons, lobby
from cardzoo.web.forms import ChangedRules, Guest, Move, NewLink, NewTable, Rules, Seat
from cardzoo.web.guard import RECORDS_PATH
from cardzoo.web.hall import Hall
from cardzoo.web.lobby import Json
from cardzoo.web.reviews import REVIEWS_AT_ONCE
from cardzoo.web.roster import Roster, opponent
from cardzoo.web.tables import MAX_MOVES, Refusal, Table

SCENES_AT_ONCE = 60


class Routes:
    def __init__(self, games: Sequence[Game], roster: Roster, seed: int | None) -> None:
        self.games, self.roster, self.hall = {game.id: game for game in games}, roster, Hall()
        self._seed, self._opened = seed, itertools.count()
        self._review_places = threading.Semaphore(REVIEWS_AT_ONCE)
        self.router = APIRouter()
        for method, path, route in (
            ("GET", "/api/games", self.list_games),
            ("POST", "/api/rules", self.check_rules),
            ("POST", "/api/rulebook", self.rulebook),
            ("POST", "/api/tables", self.open_table),
            ("POST", "/api/lessons", self.open_lesson),
            ("POST", RECORDS_PATH, self.open_record),
            ("GET", "/api/invitations/{code}", self.invitation),
            ("POST", "/api/invitations/{code}", self.accept),
            ("GET", "/api/seats/{key}", self.look),
            ("POST", "/api/seats/{key}/moves", self.move),
            ("GET", "/api/seats/{key}/hint", self.hint),
            ("GET", "/api/seats/{key}/record", self.record),
            ("POST", "/api/seats/{key}/replay", self.replay),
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
        described = {"chosen": chosen, "options": options.model_dump(), "seats": options.seats}
        return described | self._agents(game, options) | {"best": self.roster.best(game, options)}

    def rulebook(self, rules: Rules) -> Json:
        game, options = self._parse(rules)
        return {"title": lobby.title(game), "topics": lobby.rulebook(game, options)}

    def open_table(self, wish: NewTable) -> Json:
        game, options = self._parse(wish)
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
            plain_name(each.name) or each.agent or f"Player {seat + 1}"
            for seat, each in enumerate(wish.seats)
        ]
        return {"key": self.hall.open(self._dealt(game, options, names, agents), people)}

    def open_lesson(self, rules: Rules) -> Json:
        game = self._game(rules.game)
        options = lobby.resolved(game, {**game.load_engine().narrator.first_game, **rules.options})
        lesson = lessons.lesson(game, options)
        table = Table(lesson.examples[-1].timeline, lesson.names, fixed=True, lesson=lesson)
        return {"key": self.hall.open(table, ())}

    async def open_record(self, request: Request) -> Json:
        text = decode_text(await request.body(), "The record")
        record = await run_in_threadpool(Record.from_json, text)
        self._game(record.game)
        if len(record.actions) > MAX_MOVES:
            raise CardzooError(f"A table takes {MAX_MOVES:,} moves at most, and this record has more.")
        return {"key": self.hall.open(Table(record.timeline, record.players, fixed=True), ())}

    # Friends

    def invitation(self, code: str) -> Json:
        """Refused unless its seat is still free."""
        return {"title": lobby.title(self.hall.invited(code).table.timeline.game)}

    def accept(self, code: str, guest: Guest) -> Json:
        return {"key": self.hall.accept(code, plain_name(guest.name))}

    def invite_again(self, key: str, link: NewLink) -> Json:
        self.hall.invite_again(self.hall.access(key), link.seat)
        return {}

    def rematch(self, key: str) -> Json:
        """A new game for the same players. Whoever asks later joins the first one's."""
        access = self.hall.access(key)
        if access.rematch:
            return {"key": access.rematch.key}
        old = access.table
        if old.fixed or not old.finished:
            raise Refusal(409, "Only a game that was played to its end here can be played again.")
        table = self._dealt(old.timeline.game, old.timeline.options, list(old.names), old.agents)
        return {"key": self.hall.open_rematch(access, table)}

    # At a table

    def look(
        self,
        key: str,
        start: Annotated[int | None, Query(ge=0)] = None,
        view: int | None = None,
        think: bool = True,
    ) -> Json:
        """Scenes from `start` on, by default the latest. A key without a seat may take any `view`.

        With `think`, agents that are on turn move first, which may take long.
        """
        access = self.hall.access(key)
        table, seat, timeline = access.table, access.seat, access.table.timeline
        if seat is None and view is not None:
            whole_number("view", view, 0, len(table.names) - 1)
        if think and (start is None or start + SCENES_AT_ONCE > table.scene_count):
            table.let_agents_move(self.roster)
        invitations = self.hall.invitations(table)
        with table.lock:
            total, voice = table.scene_count, table.voice(view if seat is None else seat, seat)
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
                "invitations": invitations if access.is_host else {},
                "rematch_asked_by": access.rematch and access.rematch.asked_by,
                "finished": table.finished,
                "total": total,
                "start": start,
                "scenes": [asdict(scene) for scene in table.scenes(start, start + SCENES_AT_ONCE, voice)],
            }

    def move(self, key: str, move: Move) -> Json:
        access = self.hall.access(key)
        with access.table.lock:
            access.table.move(access.seat, move.action, move.moves)
        return {}

    def hint(self, key: str, agent: str | None = None) -> Json:
        access = self.hall.access(key)
        table = access.table
        with table.lock:
            episode = table.turn_of(access.seat)
            choices = scene_at(table.timeline, -1, table.voice(access.seat)).choices
        agent = agent or self.roster.best(episode.game, episode.options)
        self.roster.require(agent, episode.game, episode.options)
        chances = self.roster.hint(agent, episode, table.seed)
        return self._agents(episode.game, episode.options) | {
            "agent": agent,
            "chances": list(chances.items()),
            "advice": told_hint(opponent(agent).label, chances, choices),
        }

    def record(self, key: str) -> Response:
        access = self.hall.access(key)
        with access.table.lock:
            content = access.table.record(access.seat).to_json()
        disposition = f'attachment; filename="{access.table.timeline.game.name}.json"'
        return Response(content, media_type="application/json", headers={"Content-Disposition": disposition})

    def replay(self, key: str) -> Json:
        access = self.hall.access(key)
        with access.table.lock:
            table = access.table.as_replay()
        return {"key": self.hall.open_replay(access, table)}

    def review(self, key: str, seat: int, start: Annotated[int, Query(ge=0)] = 0) -> Json:
        """That seat's decisions from `start` on, as far as they are judged. Asking for more judges more."""
        table = self.hall.access(key).table
        with table.lock:
            review = table.review(seat)
        if start >= len(review.decisions):
            review.advance(self._review_places)
        # Read first, so that `finished` never comes without the last decisions.
        state = {"finished": review.finished, "progress": review.progress}
        return state | {"decisions": review.decisions[start:]}

    def _dealt(self, game: Game, options: GameOptions, names: list[str], agents: dict[int, str]) -> Table:
        seed = checked_seed(None if self._seed is None else self._seed + next(self._opened))
        timeline = Timeline(Episode.dealt(game, options, deal_streams(seed, 1).item()))
        return Table(timeline, names, agents, derived_seed(seed, 1))

    def _agents(self, game: Game, options: GameOptions) -> Json:
        labels = self.roster.labels(game, options)
        return {"agents": labels, "opponents": {label: opponent(label)._asdict() for label in labels}}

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
    agent = lessons.teacher(game)
    others = [Seat(agent=agent, name=opponent(agent).label)] * (lesson.options.seats - 1)
    wish = {"game": game.id, "options": lesson.options.model_dump(), "seats": [Seat(), *others]}
    return {"titles": lesson.titles, "starts": lesson.starts, "wish": wish}

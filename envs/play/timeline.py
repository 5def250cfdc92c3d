"""Every state that an episode has passed through, with the ends of its deals."""

from typing import NamedTuple

from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.compiled.structs import first_struct
from cardzoo.envs.core.engine import StateArray
from cardzoo.envs.play.drivers import drivers_for
from cardzoo.envs.play.episode import Episode


class Moment(NamedTuple):
    """The table as a deal begins, or after an action. At a deal's end its state is `over`."""

    states: StateArray
    action: int | None
    """None as a deal begins. Otherwise it was taken at the moment before."""
    deal: int
    moves: int
    """The numbers of deals and of actions so far, this one included."""


class Timeline:
    """Follows its own copy of `episode`, from the start. Its callers validate the actions."""

    def __init__(self, episode: Episode) -> None:
        self.game, self.options, self.engine = episode.game, episode.options, episode.game.load_engine()
        self.episode = episode.restarted()
        self.moments = [Moment(self.episode.states.copy(), None, 1, 0)]
        for action in episode.actions:
            self.step(action)
            if state := episode.given.get(len(self.episode.actions)):
                self._lay_out(state)
        if episode.forfeited_by is not None:
            self.episode.player = episode.forfeited_by
            self.episode.forfeit()

    def step(self, action: int) -> None:
        before, _, deal, moves = self.moments[-1]
        self.episode.step(action)
        after = self.episode.states.copy()
        ending = self._end_of_deal(before, action, after)
        self.moments.append(Moment(after if ending is None else ending, action, deal, moves + 1))
        if ending is not None:
            self.moments.append(Moment(after, None, deal + 1, moves + 1))

    def _end_of_deal(self, before: StateArray, action: int, after: StateArray) -> StateArray | None:
        """The table as `action` left it, if that ended a deal and the engine has dealt the next."""
        if not self.episode.legal or all(before[name] == on for name, on in self.engine.single_deal.items()):
            return None
        ending = before.copy()
        for name, value in self.engine.single_deal.items():
            ending[name] = value
        if drivers_for(self.game).step_one(ending, 0, action)[1]:
            return None
        for name in (*self.engine.single_deal, *self.engine.carried_over):
            ending[name] = after[name]
        return ending

    def set_position(self, position: object) -> None:
        """Replace the cards of the deal that has just begun."""
        if self.engine.set_position is None:
            raise CardzooError(f"{self.game.name} can't start from a position.")
        states = self.episode.states.copy()
        self.engine.set_position(first_struct(states), self.options, position)
        self._lay_out(states.tobytes())

    def _lay_out(self, state: bytes) -> None:
        self.episode.lay_out(state)
        self.moments[-1] = self.moments[-1]._replace(states=self.episode.states.copy())

"""Going through one seat's decisions in a record, knowing only what that seat knew."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from cardzoo.baselines.loading import NETWORK_SEARCH, load_agent
from cardzoo.baselines.search.lookahead import Outcomes
from cardzoo.baselines.search.search_v1 import NetworkSearchAgent, Trials
from cardzoo.envs.cards import members
from cardzoo.envs.episode import Episode
from cardzoo.envs.errors import CardzooError, brief, whole_number
from cardzoo.envs.text.narration import spelled
from cardzoo.envs.text.records import Record
from cardzoo.envs.validation import checked_seed, derived_seed
from cardzoo.envs.view import counted
from cardzoo.evaluation.intervals import Estimate, Scale, over_deals, payoff_scale

DEFAULT_BUDGET = 256
EPSILON = 0.5
"""The others may play nothing like the network, so their moves count as weak evidence."""
SURE = 1.5
"""In margins of a 95% interval. More than one, since the best of several actions looks better than it is."""
WORTH_TELLING = 0.05
"""As a share of a typical payoff."""


@dataclass(frozen=True)
class ActionValue:
    action: str
    value: float
    """The seat's expected payoff from this deal."""
    low: float
    high: float
    """The ends of its 95% interval, over the sampled worlds."""


@dataclass(frozen=True, kw_only=True)
class Decision:
    move: int
    """Its number among the record's actions, from 1."""
    deal: int
    """The number of its deal, from 1."""
    played: str
    """The action taken."""
    values: tuple[ActionValue, ...]
    """Of every legal action, best first."""
    exact: bool
    """Whether nothing was hidden, so that the values are the solver's."""
    cost: float
    """The best value less that of the action played."""
    cost_margin: float
    """The longer side of the cost's 95% interval."""
    is_mistake: bool
    """Whether the cost exceeds both 1.5 times its interval's lower side and 5% of a typical payoff."""

    @property
    def best(self) -> str:
        """The action with the highest value."""
        return self.values[0].action if self.cost > 0 else self.played

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"values": [asdict(each) for each in self.values], "best": self.best}

    def __str__(self) -> str:
        cost = f"exactly {self.cost:g}" if self.exact else f"{self.cost:.2f} ± {self.cost_margin:.2f}"
        played, best = spelled(self.played), spelled(self.best)
        return f"Move {self.move} (deal {self.deal}): {played} cost {cost}. Better was {best}."


@dataclass(frozen=True, kw_only=True)
class Review:
    game: str
    seat: int
    player: str
    reviewer: str
    seed: int
    decisions: tuple[Decision, ...]
    """Those with more than one legal action, in order."""

    @property
    def mistakes(self) -> list[Decision]:
        """Costliest first."""
        return sorted((each for each in self.decisions if each.is_mistake), key=lambda each: -each.cost)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: `game`, `seat`, `player`, `reviewer`, `seed`, `decisions` and `mistakes`."""
        setup = {name: getattr(self, name) for name in ("game", "seat", "player", "reviewer", "seed")}
        lists = {name: [each.to_dict() for each in getattr(self, name)] for name in ("decisions", "mistakes")}
        return setup | lists

    def __str__(self) -> str:
        found = counted(len(self.mistakes), "clear mistake") if self.mistakes else "no clear mistake"
        heading = (
            f"{self.player} (seat {self.seat}) made {found} in {counted(len(self.decisions), 'decision')}."
        )
        unit = (
            "A cost is the payoff of that deal that the move gave up on average, by what the seat knew then."
        )
        return "\n".join([heading, *map(str, self.mistakes), *[unit] * bool(self.mistakes)])


def review(
    record: Record | str | os.PathLike[str], seat: int = 0, *, budget: int = DEFAULT_BUDGET, seed: int = 0
) -> Review:
    """Value each legal action at each of `seat`'s decisions with `search-v1`, in `budget` sampled worlds."""
    if isinstance(record, str | os.PathLike):
        record = Record.load(record)
    if not isinstance(record, Record):
        raise CardzooError(f"review takes a Record or the path of one, not {brief(record)}.")
    reviewer = Reviewer(record, seat, budget=budget, seed=seed)
    return Review(
        game=record.game,
        seat=reviewer.seat,
        player=record.players[reviewer.seat],
        reviewer=reviewer.agent.name,
        seed=reviewer.seed,
        decisions=tuple(reviewer.decisions()),
    )


class Reviewer:
    """Judges one decision at a time. No verdict depends on which others it has judged."""

    def __init__(self, record: Record, seat: int, *, budget: int = DEFAULT_BUDGET, seed: int = 0) -> None:
        self.seat, self.seed = whole_number("seat", seat, 0, len(record.players) - 1), checked_seed(seed)
        self.timeline = record.timeline
        name = f"{NETWORK_SEARCH}:budget={whole_number('budget', budget, 2)},epsilon={EPSILON}"
        options = self.timeline.options.non_default_options()
        agent = load_agent(name, self.timeline.game, seed=self.seed, **options)
        assert isinstance(agent, NetworkSearchAgent)
        self.agent = agent

    def decisions(self, after: int = 0) -> Iterator[Decision]:
        """The seat's decisions that come after the move with that number."""
        deals = {moment.moves: moment.deal for moment in self.timeline.moments if moment.action is not None}
        for move, (episode, action) in enumerate(_turns(self.timeline.episode), start=1):
            if move > after and episode.player == self.seat and episode.legal.bit_count() > 1:
                self.agent.reseed(derived_seed(self.seed, move))
                yield _judged(self.agent, episode, action, move, deals[move])


def _turns(recorded: Episode) -> Iterator[tuple[Episode, int]]:
    """The episode before each action, and that action."""
    episode = recorded.restarted()
    for action in recorded.actions:
        yield episode, action
        episode.step(action)
        if state := recorded.given.get(len(episode.actions)):
            episode.lay_out(state)


def _estimate(outcomes: Outcomes, scale: Scale, trials: Trials) -> Estimate:
    if trials.exact:
        return Estimate(*[float(outcomes[0])] * 3)
    mean, *ends = over_deals(outcomes, scale)
    low, high = (mean + trials.doubt * (end - mean) for end in ends)
    return Estimate(mean, max(low, scale.low), min(high, scale.high))


def _judged(reviewer: NetworkSearchAgent, episode: Episode, action: int, move: int, deal: int) -> Decision:
    seat, legal, names = episode.player, members(episode.legal), episode.game.action_names
    trials = reviewer.trials(
        episode.observe(seat)[0], episode.history(seat) if reviewer.wants_history else None
    )
    stakes = episode.options.plainest()
    scale = payoff_scale(stakes, trials.outcomes)
    values = [_estimate(each, scale, trials) for each in trials.outcomes]
    order = sorted(range(len(legal)), key=lambda each: -values[each].mean)
    gaps, widest = trials.outcomes[order[0]] - trials.outcomes[legal.index(action)], scale.high - scale.low
    cost = _estimate(gaps, scale._replace(low=-widest, high=widest), trials)
    cost_margin = max(cost.mean - cost.low, cost.high - cost.mean)
    return Decision(
        move=move,
        deal=deal,
        played=names[action],
        values=tuple(ActionValue(names[legal[each]], *values[each]) for each in order),
        exact=trials.exact,
        cost=cost.mean,
        cost_margin=cost_margin,
        is_mistake=cost.mean > max(SURE * (cost.mean - cost.low), WORTH_TELLING * stakes.typical_payoff()),
    )

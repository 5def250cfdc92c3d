"""Playing games to collect the learner's decisions: T steps of N games."""

import math

import numpy as np
import torch
from torch import Tensor

from cardzoo.baselines.neural.encoding import Encoder, draw_action, option_features, relabellings
from cardzoo.baselines.neural.hidden_cards import prediction_shape, true_places
from cardzoo.envs.arrays import NONE, Features, Flags, Indices, Masks, Rewards, Streams
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game, suit_features
from cardzoo.envs.history import history_shape
from cardzoo.envs.kernels.cpu import each_row
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import next_uniform
from cardzoo.envs.states import StateBatch
from cardzoo.training.config import Config
from cardzoo.training.experience import EMPTY, Column, Experience, add_decision, pay_decision
from cardzoo.training.gpu import Acceleration
from cardzoo.training.model import Model
from cardzoo.training.opponents import EVERY_SEAT, Opponents, seat_for, share_out

_GAMES_FOR_EACH_LATE_ONE = 16
"""The learner doesn't wait for the last games with an opponent on turn. Their slots stay empty."""


def variant_of_each_game(config: Config) -> Indices:
    weights = [weight for _, weight in config.option_shares()]
    return np.arange(len(weights)).repeat(share_out(weights, config.ppo.num_envs))


def dealt_games(config: Config, game: Game, seed: int, *, history: bool) -> StateBatch:
    """Each state holds its own options, so the variants step together."""
    games = StateBatch(game, game.parse_options(config.options), config.ppo.num_envs, seed, history=history)
    blanks = [game.load_engine().blank_states(options) for options, _ in config.option_shares()]
    variants = variant_of_each_game(config)
    for variant, blank in enumerate(blanks):
        games.states[variants == variant] = blank
    games.deal(games.all)
    return games


def kept_of_a_decision(model: Model, game: Game, encoder: Encoder) -> dict[str, Column]:
    config = model.config
    # Our networks' first layer would round the inputs anyway.
    is_halved = config.precision == "bfloat16" and config.network.factory is None
    columns: dict[str, Column] = {
        "inputs": ((encoder.layout.size,), torch.bfloat16 if is_halved else torch.float32),
        "masks": ((len(game.action_names),), torch.bool),
    }
    if encoder.history == "sequence":
        columns["events"] = history_shape(game), torch.int8
    if config.network.predict_cards:
        columns["places"] = (prediction_shape(game)[1],), torch.int8
    if model.wants_state:
        columns["state"] = (game.state.size,), torch.float32
    return columns


class Rollout:
    def __init__(
        self,
        model: Model,
        encoder: Encoder,
        games: StateBatch,
        opponents: Opponents,
        acceleration: Acceleration,
    ) -> None:
        config, device, count = model.config, games.device, len(games.all)
        self.games, self._model, self._encoder, self._opponents = games, model, encoder.on(device), opponents
        columns = kept_of_a_decision(model, games.game, encoder)
        self.experience = Experience(
            -(-config.ppo.batch_size // count), count, games.options.seats, columns, device
        )

        option_sets = [options for options, _ in config.option_shares()]
        variants = variant_of_each_game(config)
        units = [
            each.typical_swing() if encoder.reads_options else each.typical_payoff() for each in option_sets
        ]
        self._options = device.array(np.stack([option_features(each) for each in option_sets])[variants])
        self._reward_scales = device.array((1 / np.array(units)).astype(np.float32)[variants])
        self._payoff_exponent = device.array(np.ones(1, np.float32))
        state_sources = relabellings(suit_features(games.game.state)[0], games.game.state.size)
        self._state_sources = torch.as_tensor(device.array(state_sources.astype(np.int64)))
        self._cards = (
            torch.as_tensor(device.array(encoder.cards.astype(np.int64))) if "places" in columns else None
        )

        self.learner_seats = device.array(opponents.first_seats.copy())
        self._seen = games.empty_step()
        self._actions = device.array(np.zeros(count, np.int64))
        self._dice = device.array(np.zeros(count, np.uint64))
        self._results = device.array(np.zeros((count, 2)))
        """For each game: the learner's payoffs in this rollout, and the number of episodes."""
        self._waiting = device.array(np.zeros(count, np.bool_))
        """Where an opponent is on turn."""
        self._seats = [
            seat_for(agent, block, games, config, whole_block=acceleration.needs_fixed_shapes)
            for agent, block in opponents.agents.values()
        ]
        self._late_games = count // _GAMES_FOR_EACH_LATE_ONE
        self.look()
        if model.wants_state:
            games.observe_whole_tables("mover")  # which not every game can, so fail before the run begins

        self._outputs = acceleration.fused(self._logits_and_values, model.capturable)
        self._learner_moves = acceleration.graphed(
            self._move_learner, model.capturable and encoder.capturable
        )
        self._opponents_move = acceleration.graphed(
            self._move_opponents, all(each.capturable for each in self._seats)
        )

    def look(self) -> None:
        """After the games or the learner's seats have been set from outside."""
        self.games.observe_into(self._seen)
        self._waiting[:] = (self.learner_seats != EVERY_SEAT) & (self.learner_seats != self.games.players)

    @torch.no_grad()
    def collect(self, rng: np.random.Generator, payoff_exponent: float = 1.0) -> tuple[int, int]:
        """Fill the experience. Returns the number of new decisions, and of the episodes that ended."""
        self._dice[:] = self.games.device.array(rng.integers(2**64, size=len(self._dice), dtype=np.uint64))
        self._payoff_exponent[:], self._results[:] = payoff_exponent, 0
        self._opponents.begin_rollout(rng)
        for seat in self._seats:
            seat.begin_rollout()
        for slot in self.experience.new_slots:
            if self._seats:
                self._let_opponents_play()
            self._learner_moves(slot)
        decisions = (self.experience.successors[self.experience.seats :] != EMPTY).sum()
        return int(decisions), int(self._results[:, 1].sum())

    def results(self) -> dict[str, list[float]]:
        """For each opponent but `self`: the learner's total payoff in this rollout, and in how many games."""
        return {
            name: self._results[block].sum(0).tolist() for name, (_, block) in self._opponents.agents.items()
        }

    def _let_opponents_play(self) -> None:
        waiting = int(self._waiting.sum())
        while waiting:
            self._opponents_move()
            if int((self._actions != NONE).sum()) < waiting:
                raise CardzooError(
                    f"The rule strategy of {self.games.game.id} chose an action that is not legal."
                )
            if (waiting := int(self._waiting.sum())) <= self._late_games:
                break

    def _move_opponents(self) -> None:
        self._actions[:] = NONE
        for seat in self._seats:
            seat.choose(self._seen, self._waiting, self._dice, self._actions)
        self._advance()

    def _move_learner(self, slot: int) -> None:
        games, seen, experience = self.games, self._seen, self.experience
        device, kept = games.device, {name: column[slot] for name, column in experience.columns.items()}
        histories = games.history(games.all) if self._encoder.history else None
        in_place = device.array(kept["inputs"]) if kept["inputs"].dtype == torch.float32 else None
        encoded = self._encoder.encode(seen.observation, seen.action_mask, histories, self._options, in_place)
        if in_place is None:
            kept["inputs"].copy_(torch.as_tensor(encoded.inputs))
        kept["masks"].copy_(torch.as_tensor(encoded.masks))
        orders = torch.as_tensor(encoded.orders)
        if "events" in kept:
            kept["events"].copy_(torch.as_tensor(encoded.events))
        if self._cards is not None:
            places = torch.as_tensor(true_places(games, seen.observation))
            kept["places"].copy_(places.gather(1, self._cards[orders]))
        if "state" in kept:
            tables = torch.as_tensor(games.observe_whole_tables("mover"))
            kept["state"].copy_(tables.gather(1, self._state_sources[orders]))

        logits, values = self._outputs(kept["inputs"], kept.get("events"), kept.get("state"))
        kept["values"].copy_(values)
        chains = experience.latest, experience.successors, kept["actions"], kept["log_probs"]
        turn = encoded.masks, encoded.meanings, games.players, self._waiting, self._dice, self._actions
        device.launch(
            _decide, len(orders), *map(device.array, (logits.to(orders.device), *chains)), slot, *turn
        )
        self._advance()

    def _logits_and_values(
        self, inputs: Tensor, events: Tensor | None, state: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        model = self._model
        inputs = inputs.to(model.device)
        logits, values, *_ = model(inputs, None if events is None else events.to(model.device))
        if model.has_critic:
            values = model.critic(inputs, None if state is None else state.to(model.device))
        return logits.contiguous(), values

    def _advance(self) -> None:
        games, seen, experience = self.games, self._seen, self.experience
        games.advance(self._actions, seen)
        chains = map(games.device.array, (experience.latest, experience.successors, experience.rewards))
        outcome = self._actions, seen.done, seen.rewards, games.players
        scales = self._reward_scales, self._payoff_exponent
        learner = self.learner_seats, self._waiting, self._results
        games.device.launch(_settle, len(games.all), *chains, *outcome, *scales, *learner)


@kernel
def _decide(
    logits: Features,
    latest: Indices,
    successors: Indices,
    kept_actions: Indices,
    log_probs: Features,
    slot: int,
    masks: Masks,
    meanings: Masks,
    players: Indices,
    waiting: Flags,
    dice: Streams,
    actions: Indices,
) -> None:
    """Draw the learner's action wherever it is on turn."""
    for game in each_row(0, len(actions)):
        actions[game] = NONE
        if not waiting[game]:
            action, log_probs[game] = draw_action(logits[game], masks[game], next_uniform(dice, game))
            kept_actions[game], actions[game] = action, meanings[game, action]
            add_decision(latest, successors, slot, game, players[game])


@kernel
def _settle(
    latest: Indices,
    successors: Indices,
    rewards: Features,
    actions: Indices,
    done: Flags,
    payoffs: Rewards,
    players: Indices,
    scales: Features,
    exponent: Features,
    learner_seats: Indices,
    waiting: Flags,
    results: Rewards,
) -> None:
    """After a move: pay the games that it ended, and find where an opponent is on turn."""
    seats = payoffs.shape[1]
    for game in each_row(0, len(actions)):
        if actions[game] != NONE and done[game]:
            for seat in range(seats):
                reward = payoffs[game, seat] * scales[game]
                if exponent[0] != 1 and reward != 0:
                    reward = math.copysign(abs(reward) ** exponent[0], reward)
                pay_decision(latest, successors, rewards, game, seat, reward)
            results[game, 1] += 1
            if learner_seats[game] != EVERY_SEAT:
                results[game, 0] += payoffs[game, learner_seats[game]]
                learner_seats[game] = (learner_seats[game] + 1) % seats
        waiting[game] = learner_seats[game] != EVERY_SEAT and learner_seats[game] != players[game]

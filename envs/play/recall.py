"""What each seat remembers of one episode. It is worked out only when asked for, and each step only once."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np

from cardzoo.envs.compiled.structs import Seat, first_struct
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.history import KIND
from cardzoo.envs.play.drivers import drivers_for
from cardzoo.envs.play.history import history_drivers_for, new_logs


class Recall:
    """Replays the episode on a copy of its own."""

    def __init__(self, game: Game, seats: int, opening: bytes) -> None:
        self._game, self._engine = game, game.load_engine()
        self._pair = np.zeros(2, self._engine.dtype)
        self._steps = 0
        self._digests = [b""] * seats
        """Of all that is not in a seat's history: earlier deals, and how this one began."""
        self.logs = None if self._engine.history is None else new_logs(game, 1, seats)
        self._begin(opening)

    def catch_up(self, actions: Sequence[int], given: Mapping[int, bytes]) -> None:
        """The arguments are an `Episode`'s."""
        for action in actions[self._steps :]:
            self._steps += 1
            if self.logs is None:
                self._step_without_log(action)
            elif not history_drivers_for(self._game).step_logged(self._pair, self.logs[0], action):
                continue
            self._begin(given.get(self._steps))

    def key(self, seat: Seat) -> bytes:
        return self._digests[seat] + self._events(seat)

    def _begin(self, state: bytes | None) -> None:
        """Digest the past and the present observations. Without histories, each step ends in this."""
        if state is not None:
            self._pair[:1].view(np.uint8)[:] = np.frombuffer(state, np.uint8)
        features = np.empty(self._game.observation.size, np.float32)
        mask = np.empty(len(self._game.action_names), np.int8)
        for seat in range(len(self._digests)):
            drivers_for(self._game).observe_one(self._pair, 0, seat, 0, features, mask)
            self._digests[seat] = hashlib.blake2b(
                self.key(seat) + features.tobytes(), digest_size=16
            ).digest()
        if self.logs is not None:
            history_drivers_for(self._game).begin_logs(self._pair, self.logs, np.arange(1))

    def _step_without_log(self, action: int) -> None:
        state, is_secret = first_struct(self._pair), self._engine.is_secret
        secret = is_secret is not None and is_secret(state, action)
        for seat in range(len(self._digests)):
            self._digests[seat] += b"\xff" if secret and seat != state.player else bytes([action])
        drivers_for(self._game).step_one(self._pair, 0, action)

    def _events(self, seat: Seat) -> bytes:
        if self.logs is None:
            return b""
        history = self.logs[0, seat, :-1]
        return history[: np.count_nonzero(history[:, KIND])].tobytes()

"""Other libraries' games, played at random as cheaply as their Python interfaces allow."""

import random
from typing import Any

from benchmarks.timing import Work


def open_spiel_skat() -> Work:
    import pyspiel

    game = pyspiel.load_game("skat")

    def play_a_game() -> int:
        state, decisions = game.new_initial_state(), 0
        while not state.is_terminal():
            if not state.is_chance_node():
                state.observation_tensor()
                state.legal_actions_mask()
                decisions += 1
            state.apply_action(random.choice(state.legal_actions()))
        return decisions

    return play_a_game


def leduc_holdem() -> Any:
    import pettingzoo

    return pettingzoo.make("aec", "classic/leduc_holdem-v4")


def vu_engine() -> Work:
    from schnapsen.game import Bot, SchnapsenGamePlayEngine

    class RandomBot(Bot):  # type: ignore[misc]
        def get_move(self, perspective: Any, leader_move: Any) -> Any:
            return random.choice(perspective.valid_moves())

    engine, bots, rng = SchnapsenGamePlayEngine(), (RandomBot(), RandomBot()), random.Random(0)

    def play_a_deal() -> int:
        engine.play_game(*bots, rng)
        return 1

    return play_a_deal


def pgx_leduc(size: int) -> Work:
    """Jitted and vmapped, with autoreset and random legal actions. One call is one step, as ours is."""
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make("leduc_holdem")

    @jax.jit
    def step(state: Any, key: Any) -> tuple[Any, Any]:
        key, for_actions, for_deals = jax.random.split(key, 3)
        actions = act_randomly(for_actions, state.legal_action_mask)
        return jax.vmap(auto_reset(env.step, env.init))(
            state, actions, jax.random.split(for_deals, size)
        ), key

    key = jax.random.PRNGKey(0)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, size))

    def advance() -> int:
        nonlocal state, key
        state, key = jax.block_until_ready(step(state, key))
        return size

    return advance

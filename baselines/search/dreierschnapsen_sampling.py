"""The engine's `sample`, mended for a forehand that has discarded all its cards of the suit that it named.

`arrange` overlooks those discards, and looks for such a card in the next hand. Once it counts them, this
module and `Tactics.sample` can go: the worlds will be the same.
"""

from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.records import NONE, Features, Seat
from cardzoo.envs.dreierschnapsen import sampling
from cardzoo.envs.dreierschnapsen.observation import place_of, read_knowledge
from cardzoo.envs.dreierschnapsen.scoring import top_score
from cardzoo.envs.dreierschnapsen.state import State


@kernel
def sample(state: State, features: Features) -> Seat:
    known = read_knowledge(features)
    if known.forehand == NONE or known.phase == NONE:
        return NONE
    seat = place_of(0, known.forehand)
    sampling.restore_contract(state, features, known, seat)
    sampling.restore_play(state, features, known, seat)
    if top_score(state) >= state.target or not (sampling.auction_fits(state) and sampling.doubles_fit(state)):
        return NONE
    if not (sampling.cards_fit(state, known.unseen) and sampling.play_fits(state)):
        return NONE
    discards = state.face_down if seat == state.forehand else 0
    state.set_aside ^= discards  # where `arrange` does look
    fits = sampling.lay_out_unseen(state, known.unseen)
    state.set_aside ^= discards
    return seat if fits else NONE

from cardzoo.envs.core.engine import Engine
from cardzoo.envs.dreierschnapsen import (
    narration,
    observation,
    position,
    rules,
    sampling,
    scoring,
    spec,
    state,
    view,
)

ENGINE = Engine(
    state=state.State,
    deal=rules.begin_episode,
    legal_actions=rules.legal_actions,
    step=rules.step,
    payoff=scoring.payoff,
    observe=observation.observe,
    observe_table=observation.observe_table,
    sample=sampling.sample,
    configure=state.configure,
    view=view.view,
    set_position=position.set_position,
    position_of=position.position_of,
    narrator=narration.DreierschnapsenNarrator(),
    single_deal={"is_match": False},
    carried_over=("score",),
    is_secret=rules.is_secret,
    card_names=spec.DECK.names,
    hidden_card_sets=("hands", "to_come", "face_down"),
    is_possible=state.is_possible,
)

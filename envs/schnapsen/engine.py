from cardzoo.envs.core.engine import Engine
from cardzoo.envs.schnapsen import (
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
    narrator=narration.SchnapsenNarrator(),
    single_deal={"episode": state.DEAL},
    carried_over=("score",),
    card_names=spec.DECK.names,
    hidden_card_sets=("hands",),
    hidden_card_lists=("talon",),
)

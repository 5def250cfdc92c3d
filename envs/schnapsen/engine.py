from cardzoo.envs.engine import Engine
from cardzoo.envs.schnapsen import history, observation, position, rules, spec, state, text

ENGINE = Engine(
    state=state.State,
    deal=rules.begin_episode,
    legal_actions=rules.legal_actions,
    step=rules.step,
    payoff=rules.payoff,
    observe=observation.observe,
    observe_table=observation.observe_table,
    sample=observation.sample,
    always_written=observation.AT.must_lead,
    history=history.HISTORY,
    packets_of=rules.packets_of,
    lay_out=rules.lay_out,
    configure=state.configure,
    view=text.view,
    set_position=position.set_position,
    position_of=position.position_of,
    narrator=text.SchnapsenNarrator(),
    single_deal={"episode": state.DEAL},
    carried_over=("score",),
    card_names=spec.DECK.names,
    hidden_card_sets=("hands",),
    hidden_card_lists=("talon",),
)

from cardzoo.envs.dreierschnapsen import history, observation, position, rules, sampling, spec, state, text
from cardzoo.envs.engine import Engine

ENGINE = Engine(
    state=state.State,
    deal=rules.begin_episode,
    legal_actions=rules.legal_actions,
    step=rules.step,
    payoff=rules.payoff,
    observe=observation.observe,
    observe_table=observation.observe_table,
    sample=sampling.sample,
    always_written=observation.AT.totals,
    history=history.HISTORY,
    packets_of=rules.packets_of,
    lay_out=rules.lay_out,
    configure=state.configure,
    view=text.view,
    set_position=position.set_position,
    position_of=position.position_of,
    narrator=text.DreierschnapsenNarrator(),
    single_deal={"is_match": False},
    carried_over=("score",),
    is_secret=rules.is_secret,
    card_names=spec.DECK.names,
    hidden_card_sets=("hands", "to_come", "face_down"),
    is_possible=state.is_possible,
)

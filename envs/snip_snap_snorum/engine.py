from cardzoo.envs.engine import Engine
from cardzoo.envs.snip_snap_snorum import history, observation, rules, spec, text

ENGINE = Engine(
    state=rules.State,
    deal=rules.deal,
    legal_actions=rules.legal_actions,
    step=rules.step,
    payoff=rules.payoff,
    observe=observation.observe,
    observe_table=observation.observe_table,
    sample=observation.sample,
    always_written=observation.AT.run_length,
    history=history.HISTORY,
    packets_of=rules.packets_of,
    lay_out=rules.lay_out,
    configure=rules.configure,
    view=text.view,
    set_position=rules.set_position,
    position_of=rules.position_of,
    narrator=text.SnorumNarrator(),
    card_names=spec.DECK.names,
    hidden_card_sets=("hands",),
)

"""check_game names the fault of each deliberately broken game."""

import importlib.util
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import cardzoo
from cardzoo.envs.check.sampling import FALSE_ALARM, is_too_far
from cardzoo.envs.schnapsen import spec as schnapsen
from cardzoo.envs.schnapsen.observation import sample as sample_schnapsen
from cardzoo.envs.snip_snap_snorum import spec as snip_snap_snorum
from cardzoo.experimental import (
    NONE,
    GameCheckError,
    Group,
    Layout,
    Pile,
    check_game,
    kernel,
    lowest,
    only,
    random_below,
    read_choice,
    write_choice,
)

FILE = Path(__file__).parents[2] / "examples" / "kuhn_poker" / "kuhn_poker.py"
with pytest.MonkeyPatch.context() as patch:  # a copy of its own, which is never registered
    patch.setattr("cardzoo.experimental.register_game", lambda game, rule: None)
    spec = importlib.util.spec_from_file_location("kuhn_poker_to_break", FILE)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
KUHN, AT = module.GAME, module.AT
deal, step, payoff, observe = KUHN.engine.deal, KUHN.engine.step, KUHN.engine.payoff, KUHN.engine.observe
sample, view, FEATURES = KUHN.engine.sample, KUHN.engine.view, KUHN.observation.size


def changed(game, **parts):
    return replace(game, engine=replace(game.load_engine(), **parts))


def fault_of(game, check, words, **settings):
    with pytest.raises(GameCheckError, match=words) as caught:
        check_game(game, **settings)
    assert caught.value.check == check
    assert f"{game.id} fails on {check}" in str(caught.value)
    return str(caught.value)


def follow(message, game):
    """Run the script in a fault's message, and return the env after each line."""
    names = {"cardzoo": cardzoo, "numpy": np, "GAME": game}
    for line in message.partition("To get there:\n")[2].splitlines():
        exec(line.strip(), names)
        yield line, names.get("env")


def test_an_unregistered_game_without_a_fault_passes():
    report = check_game(replace(KUHN, name="nowhere_registered"), episodes=10)
    assert report.episodes == report.enumerated == 10
    assert report.swaps > 0
    assert report == check_game(KUHN, episodes=10)


# Leaks


@kernel
def observe_both_hands(state, seat, out):
    observe(state, seat, out)
    write_choice(out, AT.shown, state.cards[1 - seat])


@kernel
def sample_from_the_leak(state, features):
    seat = sample(state, features)
    if seat != NONE and state.cards[1 - seat] != read_choice(features, AT.shown, 3):
        state.cards[1 - seat], state.cards[2] = state.cards[2], state.cards[1 - seat]
    return seat


@pytest.mark.parametrize("sampler", [sample, sample_from_the_leak])
def test_a_leaked_hand(sampler):
    game = changed(KUHN, observe=observe_both_hands, sample=sampler)
    message = fault_of(game, "leaks", r"observation, in 'shown', changes when [JQK] in cards\[\d\] and")

    agent = re.search(r"player_\d", message)[0]
    seen = [env.observe(agent)["observation"] for line, env in follow(message, game) if "states[" in line]
    assert not np.array_equal(seen[0], seen[-1])


def test_a_leak_in_the_text_alone():
    def telltale(state, viewer):
        table = view(state, viewer)
        return replace(table, middle=replace(table.middle, facts={"ahead": str(state.cards[:2].argmax())}))

    fault_of(changed(KUHN, view=telltale), "leaks", "text, at 'table: ahead 0' and 'table: ahead 1', changes")


def test_a_view_that_shows_more_than_the_observation():
    game = changed(KUHN, view=lambda state, viewer: view(state, None))
    fault_of(game, "sampling", "or the view shows what the observation does not")


def test_a_leak_in_the_mask():
    @kernel
    def no_bets_against_the_king(state):
        return 1 if state.cards[1 - state.player] == 2 else 3

    fault_of(changed(KUHN, legal_actions=no_bets_against_the_king), "leaks", "mask, at bet, changes")


def test_a_leak_of_the_generator():
    def prophetic(state, viewer):
        table = view(state, viewer)
        return replace(table, middle=replace(table.middle, facts={"luck": str(state.rng)}))

    fault_of(changed(KUHN, view=prophetic), "leaks", "when the state's generator")


def test_hidden_cards_that_are_not_declared():
    fault_of(changed(KUHN, hidden_card_lists=()), "leaks", "lies unseen in .* hidden_card_sets .* in none")


# Sampling


@kernel
def swap_with_the_talon(state, seat, cards):
    if cards and state.talon_size > 1:
        card = lowest(cards)
        state.hands[seat] ^= only(card) | only(state.talon[1])
        state.talon[1] = card


def test_a_sampler_that_ignores_a_shown_card():
    @kernel
    def forgetful(state, features):
        seat = sample_schnapsen(state, features)
        if seat != NONE:
            swap_with_the_talon(state, 1 - seat, state.hands[1 - seat] & state.shown)
        return seat

    game = changed(schnapsen.GAME, sample=forgetful)
    fault_of(
        game,
        "sampling",
        r"\w\w is shown to be in player_\d's hand, but is not there",
        episodes=16,
        rules="vu",
    )


def test_a_sampler_that_ignores_an_excluded_card():
    @kernel
    def forgetful(state, features):
        seat = sample_schnapsen(state, features)
        if seat != NONE and state.talon_size > 1 and only(state.talon[1]) & state.excluded[1 - seat]:
            swap_with_the_talon(state, 1 - seat, state.hands[1 - seat] & ~state.shown)
        return seat

    game = changed(schnapsen.GAME, sample=forgetful)
    fault_of(
        game, "sampling", r"is excluded from player_\d's hand, but is there", episodes=16, rules="standard"
    )


def test_a_sampler_that_forgets_the_moves():
    @kernel
    def forgetful(state, features):
        seat = sample(state, features)
        state.move_count = 0
        return seat

    fault_of(
        changed(KUHN, sample=forgetful),
        "sampling",
        "does not give back the observation's 'moves'",
        episodes=4,
    )


def test_a_biased_sampler():
    @kernel
    def pessimistic(state, features):
        """The other seat gets the better card six times in ten."""
        seat = sample(state, features)
        if seat != NONE and state.cards[1 - seat] < state.cards[2] and random_below(state, 5) == 0:
            state.cards[1 - seat], state.cards[2] = state.cards[2], state.cards[1 - seat]
        return seat

    fault_of(changed(KUHN, sample=pessimistic), "sampling", r"biased: it puts . in cards\[\d\]", episodes=4)


def test_a_sampler_that_is_biased_only_in_the_order_of_the_talon():
    @kernel
    def tidy(state, features):
        seat = sample_schnapsen(state, features)
        if seat != NONE and state.talon_size > 2 and state.talon[1] > state.talon[2]:
            state.talon[1], state.talon[2] = state.talon[2], state.talon[1]
        return seat

    fault_of(changed(schnapsen.GAME, sample=tidy), "sampling", r"biased: .* in talon\[[12]\]", episodes=2)


@kernel
def deal_seat_1_no_king(state):
    deal(state)
    while state.cards[1] == 2:
        deal(state)


def test_is_possible_says_what_the_view_cannot():
    @kernel
    def sample_seat_1_no_king(state, features):
        seat = sample(state, features)
        if seat == 0 and state.cards[1] == 2:
            state.cards[1], state.cards[2] = state.cards[2], state.cards[1]
        return seat

    game = changed(KUHN, deal=deal_seat_1_no_king, sample=sample_seat_1_no_king)
    fault_of(game, "sampling", r"biased: it puts . in cards\[\d\] (0|8,000) times", episodes=10)
    game = changed(game, is_possible=lambda state: state.cards[1] != 2)
    fault_of(game, "deals", "deal is biased: . comes to packet", episodes=10)
    game = changed(game, packets_of=None, lay_out=None)
    assert check_game(game, episodes=10).enumerated == 10
    fault_of(changed(game, sample=sample), "sampling", "is_possible", episodes=10)


def test_the_alarm_is_as_rare_as_promised():
    trials, chance = 2000, 1 / 30
    hits = np.arange(trials + 1)
    log_ways = np.concatenate([[0], np.log((trials - hits[:-1]) / hits[1:]).cumsum()])
    likelihood = np.exp(log_ways + hits * np.log(chance) + (trials - hits) * np.log(1 - chance))
    alarms = [is_too_far(each, trials, chance, 30) for each in hits]
    assert FALSE_ALARM / 1e4 < 30 * likelihood[alarms].sum() < FALSE_ALARM


# Invariants


def test_payoffs_that_do_not_add_up():
    @kernel
    def raked(state, seat):
        return min(payoff(state, seat), 1.5)

    game = changed(KUHN, payoff=raked)
    message = fault_of(game, "invariants", "payoffs .* add up to -0.5, not to zero")
    *_, (_, env) = follow(message, game)
    assert sum(env.rewards.values()) == -0.5


def test_a_loss_beyond_the_worst():
    class Hopeful(KUHN.options):
        def worst_loss(self):
            return 1.0

    fault_of(replace(KUHN, options=Hopeful), "invariants", r"a loss beyond worst_loss\(\), 1")


@kernel
def step_that_copies_a_card(state, action):
    step(state, action)
    state.cards[2] = state.cards[0]


@kernel
def step_that_never_ends(state, action):
    state.player = 1 - state.player


@kernel
def step_to_a_third_seat(state, action):
    step(state, action)
    state.player = 2


@kernel
def a_third_action(state):
    return 0b111


@kernel
def no_action(state):
    return 0


@kernel
def observe_the_stake(state, seat, out):
    out[AT.moves] = state.stakes[seat]


@kernel
def observe_and_draw(state, seat, out):
    out[0] = random_below(state, 2)


def view_without_the_spare(state, viewer):
    table = view(state, viewer)
    return replace(table, middle=replace(table.middle, piles={})) if state.move_count else table


def view_that_lies(state, viewer):
    table = view(state, viewer)
    lie = {"spare": Pile(hidden=1, excluded=("J", "Q", "K"))}
    return table if viewer is None else replace(table, middle=replace(table.middle, piles=lie))


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        (
            {"step": step_that_copies_a_card},
            "not conserved: . comes twice, in the table's spare and in player_0",
        ),
        ({"view": view_without_the_spare}, "not conserved: . is in no pile"),
        ({"view": view_that_lies}, "view is untrue: . is excluded from the table's spare"),
        ({"step": step_that_never_ends}, "does not end within 300"),
        ({"step": step_to_a_third_seat}, "player is 2"),
        ({"legal_actions": a_third_action}, "only 2 actions"),
        ({"legal_actions": no_action}, "no legal action, but over is not set"),
        ({"observe": observe_the_stake}, "observe writes 2 in 'moves'"),
        ({"observe": observe_and_draw}, "observe changes the state"),
    ],
)
def test_a_broken_invariant(parts, words, monkeypatch):
    monkeypatch.setattr("cardzoo.envs.check.state.MAX_STEPS", 300)
    fault_of(changed(KUHN, **parts), "invariants", words, episodes=4)


def test_a_group_that_is_not_marked_by_suit():
    game = snip_snap_snorum.GAME
    groups = [
        replace(group, by_suit=False) if group.name == "unseen" else group
        for group in game.observation.groups
    ]
    fault_of(
        replace(game, observation=Layout(*groups)), "symmetry", "Does by_suit mark every group", episodes=2
    )


# Bounds


def test_an_observation_that_outgrows_its_layout():
    short = Layout(*KUHN.observation.groups[:-1], Group("shown", 2, "one too few"))
    fault_of(
        replace(KUHN, observation=short), "bounds", f"observe writes outside the {FEATURES - 1} features"
    )


def test_a_state_that_outgrows_its_layout():
    fault_of(replace(KUHN, state=KUHN.observation), "bounds", "observe_table writes outside")


def test_a_step_that_writes_past_the_state():
    @kernel
    def overrunning(state, action):
        state.moves[100 + action] = 1

    fault_of(changed(KUHN, step=overrunning), "bounds", "step writes outside the state")


def test_a_sampler_that_trusts_its_features():
    @kernel
    def trusting(state, features):
        if features[AT.card] + features[AT.card + 1] + features[AT.card + 2] != 1:
            state.moves[100] = 1
        return sample(state, features)

    fault_of(changed(KUHN, sample=trusting), "bounds", "sample writes outside the state", episodes=4)


# Seeding and copying


def test_a_global_generator():
    @kernel
    def deal_globally(state):
        state.rng = np.uint64(np.random.randint(0, 2**62))
        deal(state)

    fault_of(changed(KUHN, deal=deal_globally), "seeding", "one seed gives two deals")


def test_a_deal_that_ignores_the_seed():
    @kernel
    def stacked(state):
        state.rng = np.uint64(7)
        deal(state)

    fault_of(changed(KUHN, deal=stacked), "seeding", "seeds all give this same deal")


def test_a_deal_that_keeps_something_from_the_last_episode():
    @kernel
    def careless(state):
        won_before = state.stakes[0] == 2
        deal(state)
        state.player = won_before

    fault_of(changed(KUHN, deal=careless), "seeding", "as in a batch, changes the seat on turn")


def test_a_view_that_keeps_notes_outside_the_state():
    calls = []

    def counting(state, viewer):
        calls.append(viewer)
        table = view(state, viewer)
        return replace(table, middle=replace(table.middle, facts={"looks": str(len(calls))}))

    fault_of(changed(KUHN, view=counting), "copying", "a copy of the state has another view")


# Deals


def test_packets_that_leave_out_the_undealt_card():
    game = changed(KUHN, packets_of=lambda state: KUHN.engine.packets_of(state)[:2])
    fault_of(game, "deals", "Every deal needs the same cards", episodes=10)


def test_packets_that_lay_out_does_not_invert():
    game = changed(KUHN, packets_of=lambda state: KUHN.engine.packets_of(state)[::-1])
    fault_of(game, "deals", "lay_out with this deal's packets makes 'cards'", episodes=2)


def test_chance_outside_the_packets():
    @kernel
    def step_and_draw(state, action):
        step(state, action + random_below(state, 1))

    fault_of(changed(KUHN, step=step_and_draw), "deals", "step draws random numbers", episodes=2)


def test_a_feature_that_is_said_to_be_always_written_and_is_not():
    fault_of(changed(KUHN, always_written=3), "invariants", "always_written")

"""The sampler against brute force: every deal is tried, and kept if the same play is legal in it."""

import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from playing import cards_in, dealt, feature, finish, legal, named, over, play, random_actions, turn
from three_player_deals import GAME, at_auction, in_play

import cardzoo
from cardzoo.envs.arrays import NONE
from cardzoo.envs.dreierschnapsen.spec import DECK
from cardzoo.envs.drivers import drivers_for
from cardzoo.envs.episode import Episode
from cardzoo.envs.validation import deal_streams

DRAWS_EACH = 60


def splits(cards, first, second):
    for one in combinations(sorted(cards), first):
        for other in combinations(sorted(cards - set(one)), second):
            yield set(one), set(other), cards - {*one, *other}


def possible_worlds(contract, hands, line, trump, declarer):
    """Each (hand, hand, hand, discards) that the seat on turn after `line` can't rule out."""
    env = play(in_play(contract, hands, trump, declarer=declarer), line)
    observer, held = turn(env), [cards_in(env, seat, "hand") for seat in range(3)]
    played = [named(hands[seat]) - held[seat] for seat in range(3)]
    one, other = (seat for seat in range(3) if seat != observer)
    discards = set(DECK.names) - named(" ".join(hands))
    known_discards = discards if observer == declarer else set()

    hidden, worlds = held[one] | held[other] | discards - known_discards, set()
    for first, second, face_down in splits(hidden, len(held[one]), len(held[other])):
        held[one], held[other] = first, second
        face_down |= known_discards
        dealt_hands = [sorted(held[seat] | played[seat]) for seat in range(3)]
        forehands = [*dealt_hands[0], *(face_down if declarer == 0 else ())]
        if any(card[1] == trump for card in forehands):
            position = {"hands": dealt_hands, "trump": trump, "contract": contract, "declarer": declarer}
            env.reset(options={"position": position})
            if can_play(env, line):
                worlds.add(tuple(frozenset(pile) for pile in (*held, face_down)))
    return worlds


def can_play(env, line):
    try:
        play(env, line)
    except cardzoo.IllegalActionError:
        return False
    return True


def sampled_worlds(env, draws):
    """As `sample_env` draws them, without making an env for each."""
    observation = env.observe(env.agent_selection)["observation"]
    sample_one, states, stream = drivers_for(env.game).sample_one, env.blank_state(), deal_streams(0, 1)
    hands, face_down, counts = states["hands"][0], states["face_down"], Counter()
    for _ in range(draws):
        assert sample_one(states, stream, observation) == turn(env)
        counts[*hands.tolist(), int(face_down[0])] += 1
    return {tuple(frozenset(DECK.names_in(pile)) for pile in world): n for world, n in counts.items()}


def assert_exact(contract, hands, line, trump, declarer):
    worlds = possible_worlds(contract, hands, line, trump, declarer)
    env = play(in_play(contract, hands, trump, declarer=declarer), line)
    counts = sampled_worlds(env, DRAWS_EACH * len(worlds))
    assert set(counts) == worlds
    chi_square = sum((n - DRAWS_EACH) ** 2 / DRAWS_EACH for n in counts.values())
    assert chi_square <= len(worlds) + 5 * (2 * len(worlds)) ** 0.5
    return worlds


def test_forehand_as_a_defender_still_holds_the_suit_that_it_named():
    hands = ["JS QS KD QD KC QC", "AH TH KH AD TD AS", "JH QH JD AC TC KS"]
    worlds = assert_exact("gang", hands, "AH JH QC  TH QH KC  AD JD QD  TD", "S", 1)
    assert Counter(sum(card[1] == "S" for card in forehand) for forehand, *_ in worlds).keys() == {1, 2, 3}


def test_forehand_as_the_declarer_may_have_discarded_it():
    hands = ["AH TH KH AD TD JC", "JH QH JD AS TS KS", "KD QD AC TC KC QC"]
    worlds = assert_exact("gang", hands, "AH JH QC  TH QH KC  AD JD QD  TD", "S", 0)
    spades = named("JS QS")
    assert any(spades <= discards for *_, discards in worlds)
    assert {len(spades & third) for _, _, third, _ in worlds} == {0, 1}


def test_forehand_knows_that_it_discarded_it():
    hands = ["AH TH KH AD TD JC", "JH QH JD AS TS KS", "KD QD AC TC KC QC"]
    worlds = assert_exact("gang", hands, "AH JH QC  TH QH KC  AD JD QD", "S", 0)
    assert any(not second & named("AS TS KS") for _, second, *_ in worlds)


def test_a_declarer_that_could_not_trump_must_have_discarded_one():
    hands = ["JH QH JD QD JC QC", "AH TH KH AS TS KD", "AD TD AC TC KC KS"]
    worlds = assert_exact("normal", hands, "JH KH KS  KC JC TS  AS TC QC", "S", 0)
    assert all(discards & named("JS QS") for *_, discards in worlds)


def test_shown_cards_stay_in_the_hand():
    hands = ["AS KH QH JD JC QC", "JS JH AD TD KC TC", "QS AH QD KD AC TS"]
    worlds = assert_exact("normal", hands, "JC KC AC  QD JD TD  JS QS AS  marry:H QH", "S", 0)
    assert all("KH" in forehand for forehand, *_ in worlds)


def test_random_endgames():
    chooser, checked = random.Random(0), Counter()
    while min(checked[each] for each in ("normal", "bettler", "zehnergang")) < 4:
        cards = chooser.sample(DECK.names, 18)
        hands = [" ".join(cards[seat::3]) for seat in range(3)]
        contract = chooser.choice([each for each in ("normal", "bettler", "zehnergang") if checked[each] < 4])
        declarer = 0 if contract == "normal" else chooser.randrange(3)
        env, line = in_play(contract, hands, cards[0][1], declarer=declarer), []
        for _ in range(chooser.randrange(10, 14)):
            if not over(env):
                line.append(chooser.choice(sorted(legal(env))))
                play(env, line[-1])
        if not over(env):
            assert_exact(contract, hands, " ".join(line), cards[0][1], declarer)
            checked[contract] += 1


def test_in_the_auction_forehand_has_each_number_of_trumps_as_often_as_it_should():
    env = at_auction("bid:normal", ["AS TS KS JH QH KH", "JS QS AD KD AC KC", "TH AH TD QD TC QC"])
    trumps = Counter()
    for (forehand, *_), n in sampled_worlds(env, 6000).items():
        trumps[len(forehand & named("AS TS KS"))] += n
    ways = {1: 3 * 462, 2: 3 * 330, 3: 165}  # of 3 trumps and 11 other cards
    assert trumps.keys() == ways.keys()
    for held, share in ways.items():
        assert trumps[held] / 6000 == pytest.approx(share / sum(ways.values()), abs=0.02)


def test_a_sampled_world_gives_every_seat_the_public_facts():
    env = dealt(GAME, {"episode": "match", "target": 200}, seed=3)
    for action in random_actions(env):
        world = cardzoo.sample_env(
            GAME, env.observe(env.agent_selection), seed=0, episode="match", target=200
        )
        for group in ("excluded_0", "excluded_1", "shown_0", "bids_0", "doubled", "score", "hand_sizes"):
            assert feature(world, (turn(world) + 1) % 3, group) == feature(env, (turn(env) + 1) % 3, group)
        env.step(action)


def test_an_observation_that_leaves_forehand_no_trump_fits_no_game():
    env = at_auction("bid:normal", ["AS TS KS JH QH KH", "JD QD AD KD TD KC", "TH AH JS QS TC QC"])
    observation = env.observe("player_1")["observation"]
    for group in ("trump", "named_suit"):
        observation[env.observation_layout[group]] = [0, 0, 1, 0]
    with pytest.raises(cardzoo.CardzooError, match="fits this observation"):
        cardzoo.sample_env(GAME, observation)


@pytest.mark.parametrize(
    ("group", "values"),
    [
        ("doubled", [0, 0, 0]),
        ("doubled", [1, 0, 0]),
        ("redoubled", [0, 1, 0]),
        ("passed", [0, 1, 0]),
        ("contract", [0, 1, 0, 0, 0, 0, 0, 0]),
        ("contract", [0, 0, 0, 0, 0, 1, 0, 0]),
        ("bids_1", [0, 0, 0, 0, 1, 0, 0, 0]),
    ],
)
def test_calls_that_the_rules_do_not_allow_fit_no_game(group, values):
    env = at_auction("bid:gang pass pass JD JC bid:gang double double pass pass")
    observation = env.observe("player_0")["observation"]
    assert legal(cardzoo.sample_env(GAME, observation)) == legal(env)
    observation[env.observation_layout[group]] = values
    with pytest.raises(cardzoo.CardzooError, match="fits this observation"):
        cardzoo.sample_env(GAME, observation)


def test_whatever_the_sampler_accepts_can_be_played_to_the_end():
    """Search plays on from a sample without looking at it again."""
    rng, outcomes = np.random.default_rng(0), Counter()
    env, world, stream = cardzoo.make(GAME), cardzoo.make(GAME), deal_streams(0, 1)
    rule, sample_one = cardzoo.load_agent("rule", GAME), drivers_for(env.game).sample_one
    for seed in range(10):
        env.reset(seed=seed)
        while not over(env):
            observation, mask = env.observe(env.agent_selection).values()
            for _ in range(8):
                damaged, states = observation.copy(), env.blank_state()
                span = rng.choice(list(env.observation_layout.values()))
                damaged[span] = rng.permutation(damaged[span]) if damaged[span].any() else damaged[span]
                damaged[rng.integers(span.start, span.stop)] = rng.integers(2)
                accepted = sample_one(states, stream, damaged) != NONE
                outcomes[accepted] += 1
                if accepted:
                    world.take_over(Episode(world.game, world.options, states), stream)
                    assert sum(finish(world).rewards.values()) == 0
            env.step(rule.act(observation, mask))
    assert min(outcomes[True], outcomes[False]) > 300

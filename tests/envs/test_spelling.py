"""Cards as people and other programs write them."""

import dataclasses

import pytest

import cardzoo
from cardzoo import CardzooError
from cardzoo.envs.cards import Deck, actions_meant, name_meant, split_names, suit_number
from cardzoo.envs.game import find_game

PACK = Deck("A23456789TJQK")
SPELLINGS = {
    "TH": ["th", "HT", "H10", "10♥", "♥ 10", "TEN_HEARTS", "10 of hearts", "Herz Zehn", "Rot 10"],
    "AS": ["as", "SA", "ace of spades", "Pik As", "Pik-Ass", "Grün Sau", "Gru\u0308n Daus", "♠️ Aß"],
    "AH": ["ace of hearts", "Herz Ass", "Herz As", "Ass Herz", "HeartsAce"],
    "QS": ["Pik Dame", "Pikdame", "Laub Ober", "QUEEN_SPADES"],
    "QC": ["Eichel Ober", "Kreuz Dame", "Treff Dame"],
    "KD": ["KD", "DK", "Karo König", "Schellen Koenig"],
    "JD": ["Karo Bube", "Schellen Unter", "jack of diamonds"],
    "7C": ["C7", "seven of clubs", "Eichel Sieben"],
}


@pytest.mark.parametrize("card", SPELLINGS)
def test_a_card_in_any_spelling(card):
    game = find_game("snip_snap_snorum")
    for text in SPELLINGS[card]:
        assert PACK.names[PACK.number(text)] == game.action_names[game.action_index(text)] == card
        assert actions_meant(text, game.action_names) == [card]
        assert [name_meant(each, PACK.names) for each in split_names(f"2D {text} Herz Drei")] == [
            *("2D", card, "3H")
        ]


@pytest.mark.parametrize("text", ["S Ass", "K Dame", "HD", "KK", "Ass", "aces", "kings", "Herz", "Herz Pik"])
def test_what_could_mean_two_cards_is_refused(text):
    with pytest.raises(CardzooError, match="Unknown card"):
        PACK.number(text)


def test_suits_by_their_words():
    assert [suit_number(each) for each in ("Pik", " heart ", "♦️", "EICHEL", "c")] == [0, 1, 2, 3, 3]
    game = find_game("dreierschnapsen")
    assert game.action_names[game.action_index("Marry: Herz")] == "marry:H"
    for typed in ("marry Karo", "marry in diamonds", "Schellen"):
        assert actions_meant(typed, ["AD", "marry:D", "marry:S"]) == ["marry:D"]


def test_an_env_takes_the_moves_that_people_type():
    env = cardzoo.make("dreierschnapsen")
    typed = {"marry hearts": "marry:H", "Marry in Pik ": "marry:S", "gang": "bid:gang", "trump ♣": "trump:C"}
    assert {text: env.action_names[env.action_index(text)] for text in typed} == typed
    with pytest.raises(CardzooError, match="'hearts' could mean marry:H or trump:H"):
        env.action_index("hearts")


def test_a_position_in_words():
    envs = [cardzoo.make("schnapsen") for _ in range(2)]
    plain = {"hands": ["AH JC", "TH AS"], "trump": "S"}
    words = {"hands": ["Herz Ass, jack of clubs", ["H10", "Pik As"]], "trump": "Pik"}
    for env, position in zip(envs, (plain, words), strict=True):
        env.reset(options={"position": position})
    assert (envs[0].state() == envs[1].state()).all()


def test_a_games_own_names_come_first():
    names = ("SA", "AS", "hearts", "king", "Herz Ass", "AH")
    game = dataclasses.replace(find_game("schnapsen"), action_names=names, actions_by_suit=())
    assert [game.action_index(name.lower()) for name in names] == list(range(6))
    assert actions_meant("Hearts", names) == ["hearts"]
    assert split_names("K C 2 S") == ["K", "C", "2", "S"]


def test_words_are_not_guessed_for_a_pack_with_other_suits():
    bavarian = Deck("UOKTA", suits="EGHS")
    assert bavarian.names[bavarian.number("as")] == "AS"
    with pytest.raises(CardzooError, match="Unknown card"):
        bavarian.number("Grün Ass")  # which is spades, where this pack's S is Schellen

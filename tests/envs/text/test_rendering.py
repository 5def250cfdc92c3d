"""The render modes `human` and `rgb_array`."""

import io
import sys

import gymnasium
import imageio_ffmpeg
import numpy as np
import pytest
from card_names import cards_named
from playing import dealt, legal_indices, play, start
from setups import each_game

from cardzoo.envs.game import find_game
from cardzoo.envs.text.card_faces import card_image


def picture(position, view):
    return start("schnapsen", position, render_mode="rgb_array", render_view=view).render()


def test_a_picture_shows_what_its_seat_sees_and_no_more():
    one = {"hands": ["KH QH AS", "TS JC QD"], "talon": "AD JH"}
    other = {"hands": ["KH QH AS", "TS JC AD"], "talon": "QD JH"}
    same = {
        view: np.array_equal(picture(one, view), picture(other, view))
        for view in ("turn", "player_0", "player_1", "open")
    }
    assert same == {"turn": True, "player_0": True, "player_1": False, "open": False}


def test_all_cards_look_different():
    names = (*find_game("snip_snap_snorum").action_names, None)
    assert len({card_image(name, 60).tobytes() for name in names}) == 53


@pytest.mark.slow
@each_game
def test_gymnasium_records_a_video(game, tmp_path):
    env = gymnasium.make(f"cardzoo/{game}-v0", render_mode="rgb_array", opponent="random")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos"), episode_trigger=lambda _: True)
    _, info = env.reset(seed=0)
    frames, over = [env.unwrapped.render()], False
    while not over:
        _, _, over, _, info = env.step(info["action_mask"].argmax())
        frames.append(env.unwrapped.render())
    env.close()
    assert len({frame.tobytes() for frame in frames}) == len(frames)

    (video,) = (tmp_path / "videos").iterdir()
    _, *decoded = imageio_ffmpeg.read_frames(str(video))
    assert len(decoded) == len(frames) and (frames[0].shape, frames[0].dtype) == ((640, 896, 3), np.uint8)
    last = np.frombuffer(decoded[-1], np.uint8).reshape(frames[0].shape)
    assert np.abs(last.astype(int) - frames[-1]).mean() < 6


def test_the_vector_env_draws_what_single_envs_do():
    native, looped = (
        gymnasium.make_vec(
            "cardzoo/schnapsen-v0", 2, mode, render_mode="rgb_array", on_illegal="forfeit", **extra
        )
        for mode, extra in (("vector_entry_point", {"autoreset_mode": "NextStep"}), ("sync", {}))
    )
    assert np.array_equal(native.reset(seed=[1, 2])[0], looped.reset(seed=[1, 2])[0])
    for choose in (np.argmax, np.argmax, np.argmin, np.argmax):
        actions = choose(native.unwrapped.action_masks(), axis=1)
        assert np.array_equal(native.step(actions)[1], looped.step(actions)[1])
        assert np.array_equal(native.render(), looped.render())


@each_game
def test_human_mode_draws_the_table_after_each_reset_and_step(game, capsys):
    env = dealt(game, {}, render_mode="human", render_view="player_0")
    for _ in range(2):
        named, visible = cards_named(capsys.readouterr().out), cards_named(env.text("player_0"))
        assert named and named <= visible
        env.step(legal_indices(env)[0])


def test_human_mode_tells_the_end_of_a_deal_in_a_match(capsys):
    position = {"hands": ["AH", "JH"], "trump": "S", "points": [60, 40]}
    play(start("schnapsen", position, episode="match", render_mode="human"), "AH JH")
    assert "player_0 goes out with 73 points" in (out := capsys.readouterr().out) and "Deal 2" in out


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_terminal_without_suit_signs_gets_letters(encoding, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
    start("schnapsen", {"hands": ["TH", "JH"], "trump": "S"}, render_mode="human")
    assert b"|10H|" in sys.stdout.buffer.getvalue()

"""What the envs' `render` does."""

from typing import Any

import numpy as np

from cardzoo.envs.episode import Episode, Timeline
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.text.narration import Voice
from cardzoo.envs.text.scenes import scene_at
from cardzoo.envs.view import agent_name

RENDER_MODES = ("ansi", "human", "rgb_array")
RENDER_FPS = 1


def no_render_mode() -> CardzooError:
    return CardzooError(f"To render, make the env with a render_mode: {', '.join(RENDER_MODES)}.")


def rendered(
    mode: str | None, episode: Episode, viewer: int | None, *, near: int, whole_round: bool = False
) -> Any:
    """The seat `near` is drawn at the bottom. The story begins at the last action, or at that seat's last."""
    if mode is None:
        raise no_render_mode()
    if mode == "ansi":
        return episode.text(viewer)

    timeline = Timeline(episode)
    voice = Voice([agent_name(seat) for seat in range(episode.options.seats)], viewer)
    scenes = [scene_at(timeline, -1, voice)]
    while len(scenes) < len(timeline.moments) and (
        scenes[0].mover != near if whole_round else scenes[0].mover is None
    ):
        scenes.insert(0, scene_at(timeline, -1 - len(scenes), voice))
    events = [event for scene in scenes for event in scene.events]

    if mode == "rgb_array":
        from cardzoo.envs.text.pictures import draw_table

        return np.array(draw_table(scenes[-1], near, events))
    from cardzoo.envs.text.terminal import Screen

    screen = Screen()
    screen.tell(events)
    screen.draw(scenes[-1], near if viewer is None else viewer)
    return None

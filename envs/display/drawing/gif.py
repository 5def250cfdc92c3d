"""A whole game as an animation."""

import io

from PIL import Image

from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.core.narration import Voice
from cardzoo.envs.display.drawing.cards import card_image
from cardzoo.envs.display.drawing.picture import draw_table
from cardzoo.envs.display.scenes import scene_at
from cardzoo.envs.play.timeline import Timeline

MAX_FRAMES = 1000


def animation(timeline: Timeline, voice: Voice, seconds: float) -> bytes:
    """A GIF with a frame for each deal and each move. A frame lasts `seconds` for each thing that happens."""
    if len(timeline.moments) > MAX_FRAMES:
        raise CardzooError(
            f"A GIF takes up to {MAX_FRAMES:,} moves and deals, not {len(timeline.moments):,}."
        )
    frames, durations, palette = [], [], _palette(timeline, voice)
    for index in range(len(timeline.moments)):
        scene = scene_at(timeline, index, voice)
        picture = draw_table(scene, voice.viewer or 0, scene.events)
        frames.append(picture.quantize(palette=palette, dither=Image.Dither.NONE))
        durations.append(
            min(max(round(1000 * seconds * (len(scene.events) + 2 * (scene.turn is None))), 20), 60_000)
        )
    content = io.BytesIO()
    frames[0].save(content, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return content.getvalue()


def _palette(timeline: Timeline, voice: Voice) -> Image.Image:
    """One for all frames, so that the felt doesn't flicker: from the first, with every kind of card on it."""
    scene = scene_at(timeline, 0, voice)
    sample = draw_table(scene, 0, scene.events)
    for place, name in enumerate(("KH", "QS", "JD", "QH", "TC", "TH", None)):
        card = card_image(name, 110)
        sample.paste(card, (120 * place + 30, 330), card)
    return sample.quantize(255, Image.Quantize.MEDIANCUT, kmeans=2)

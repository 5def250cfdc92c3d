"""A whole game as an animation."""

import io

from PIL import Image

from cardzoo.envs.drawing.cards import card_image
from cardzoo.envs.drawing.picture import draw_table
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.history import History
from cardzoo.envs.narration import Voice
from cardzoo.envs.scenes import scene_at

MAX_FRAMES = 1000


def animation(history: History, voice: Voice, seconds: float) -> bytes:
    """A GIF with a frame for each deal and each move. A frame lasts `seconds` for each thing that happens."""
    if len(history.moments) > MAX_FRAMES:
        raise CardzooError(f"A GIF takes up to {MAX_FRAMES:,} moves and deals, not {len(history.moments):,}.")
    frames, durations, palette = [], [], _palette(history, voice)
    for index in range(len(history.moments)):
        scene = scene_at(history, index, voice)
        picture = draw_table(scene, voice.viewer or 0, scene.events)
        frames.append(picture.quantize(palette=palette, dither=Image.Dither.NONE))
        durations.append(
            min(max(round(1000 * seconds * (len(scene.events) + 2 * (scene.turn is None))), 20), 60_000)
        )
    content = io.BytesIO()
    frames[0].save(content, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return content.getvalue()


def _palette(history: History, voice: Voice) -> Image.Image:
    """One for all frames, so that the felt doesn't flicker: from the first, with every kind of card on it."""
    scene = scene_at(history, 0, voice)
    sample = draw_table(scene, 0, scene.events)
    for place, name in enumerate(("KH", "QS", "JD", "QH", "TC", "TH", None)):
        card = card_image(name, 110)
        sample.paste(card, (120 * place + 30, 330), card)
    return sample.quantize(255, Image.Quantize.MEDIANCUT, kmeans=2)

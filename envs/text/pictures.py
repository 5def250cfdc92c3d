"""A scene as a picture of a card table, and a whole game as an animation."""

import io
from collections.abc import Sequence
from functools import cache, lru_cache

from PIL import Image, ImageDraw, ImageOps

from cardzoo.envs.episode import Timeline
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.text.card_faces import Pen, card_image, font
from cardzoo.envs.text.narration import Event, Voice
from cardzoo.envs.text.scenes import Heap, Place, Scene, scene_at

WIDTH, HEIGHT = 896, 640  # multiples of 16, as video codecs want
_FELT_HEIGHT = 528
_MARGIN = 24
_CREAM, _GOLD, _MUTED, _DARK = "#f7f1e1", "#f2c661", "#b4d2bd", "#11291e"
_CAPTION_LINES = 3
MAX_FRAMES = 1000
Cards = Sequence[str | None]


def draw_table(scene: Scene, near: int, events: Sequence[Event]) -> Image.Image:
    """The seat `near` sits at the bottom, and the others along the top in playing order."""
    image = _empty_table().copy()
    count = len(scene.seats)
    span = (WIDTH - 2 * _MARGIN) // (count - 1)
    for column in range(count - 1):
        seat, centre = (near + 1 + column) % count, _MARGIN + span * column + span // 2
        _plate(image, scene.seats[seat], centre, 20, span - 8, on_turn=seat == scene.turn)
        _hand(image, scene.seats[seat], centre, 70, 60, span - 16)
    _hand(image, scene.seats[near], WIDTH // 2, 352, 80, WIDTH - 4 * _MARGIN)
    _plate(image, scene.seats[near], WIDTH // 2, 470, WIDTH // 2, on_turn=near == scene.turn)
    for column, heap in enumerate(scene.heaps):
        room = 270 // len(scene.heaps)
        _heap(image, heap, 40 + room * column + room // 2, 200, 68, room - 8)
    _trick(image, scene)
    notes = scene.trump_and_notes
    for row, note in enumerate(notes):
        _label(image, note, WIDTH - 130, 250 + 28 * row - 14 * len(notes), 17, _CREAM, 200)
    _caption(image, " ".join(event.text for event in events), scene.prompt)
    return image


def animation(timeline: Timeline, voice: Voice, seconds: float) -> bytes:
    """A GIF with a frame for each deal and each move. A frame lasts `seconds` for each thing that happens."""
    if (moments := len(timeline.moments)) > MAX_FRAMES:
        raise CardzooError(f"A GIF takes up to {MAX_FRAMES:,} moves and deals, not {moments:,}.")
    frames, durations, palette = [], [], _palette(timeline, voice)
    for index in range(moments):
        scene = scene_at(timeline, index, voice)
        picture = draw_table(scene, voice.viewer or 0, scene.events)
        frames.append(picture.quantize(palette=palette, dither=Image.Dither.NONE))
        beats = len(scene.events) + 2 * (scene.turn is None)
        durations.append(min(max(round(1000 * seconds * beats), 20), 60_000))
    content = io.BytesIO()
    frames[0].save(content, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return content.getvalue()


@cache
def _empty_table() -> Image.Image:
    image = Image.new("RGB", (WIDTH, HEIGHT), "#181512")
    rim, felt = Pen(WIDTH, _FELT_HEIGHT, 2), Pen(WIDTH, _FELT_HEIGHT, 2)
    rim.box((2, 2, WIDTH - 2, _FELT_HEIGHT - 2), 40, "#5b3a21", "#7d5530", 2)
    felt.box((12, 12, WIDTH - 12, _FELT_HEIGHT - 12), 31, "white")
    light = Image.radial_gradient("L").resize((WIDTH, _FELT_HEIGHT), Image.Resampling.BILINEAR)
    _put(image, rim.image.reduce(2), 0, 0)
    image.paste(ImageOps.colorize(light, "#2b8455", "#14502f"), (0, 0), felt.image.reduce(2))
    return image


def _put(image: Image.Image, part: Image.Image, left: float, top: float) -> None:
    image.paste(part, (round(left), round(top)), part)


@lru_cache(maxsize=256)
def _rounded(width: int, height: int, radius: int, fill: str, edge: str | None = None) -> Image.Image:
    pen = Pen(width, height, 3)
    pen.box((0, 0, width, height), radius, fill, edge, 2)
    return pen.image.reduce(3)


def _label(image: Image.Image, text: str, x: float, y: float, size: int, colour: str, room: int) -> None:
    """Centred, in smaller type if it would not fit, and cut short if that is not enough."""
    size = max(10, min(size, int(size * room / max(font(size).getlength(text), 1))))
    while font(size).getlength(text) > room * 1.05 and len(text) > 2:
        text = f"…{text[2:]}"
    ImageDraw.Draw(image).text((x, y), text, colour, font(size), anchor="mm")


def _card(
    image: Image.Image, name: str | None, left: float, top: float, width: int, *, turned: bool = False
) -> None:
    face = card_image(name, width)
    face = face.transpose(Image.Transpose.ROTATE_90) if turned else face
    _put(image, _rounded(*face.size, width // 12, "#00000040"), left - 1, top + 2)
    _put(image, face, left, top)


def _spread(image: Image.Image, cards: Cards, centre: float, top: int, width: int, room: int) -> None:
    gaps = max(len(cards) - 1, 1)
    step = min(width * (1.06 if any(cards) else 0.4), max(room - width, gaps) / gaps)
    for place, card in enumerate(cards):
        _card(image, card, centre - width / 2 + step * (place - (len(cards) - 1) / 2), top, width)


def _hand(image: Image.Image, place: Place, centre: int, top: int, width: int, room: int) -> None:
    share = min(room // (1 + len(place.heaps)), 3 * width + 20)
    hand_room = min(room - share * len(place.heaps), share if place.heaps else room)
    left = centre - (hand_room + share * len(place.heaps)) / 2
    _spread(image, place.hand, left + hand_room / 2, top, width, hand_room)
    for column, heap in enumerate(place.heaps):
        _heap(image, heap, left + hand_room + share * (column + 0.5), top, width * 3 // 4, share - 16)


def _heap(image: Image.Image, heap: Heap, centre: float, top: int, width: int, room: int) -> None:
    height, left = width * 7 // 5, centre - width / 2
    if heap.stacked:
        left -= width / 4 if heap.crosswise else 0
        across = top + (height - width) / 2
        if heap.crosswise and not heap.covered:
            _card(image, heap.crosswise, left + width * 0.25, across, width, turned=True)
        for layer in range(min(len(heap.cards), 4)):
            _card(image, heap.cards[layer], left - 2 * layer, top - 2 * layer, width)
        if heap.crosswise and heap.covered:
            _card(image, heap.crosswise, left - width * 0.25, across - 4, width, turned=True)
    else:
        _spread(image, [*heap.cards, *[heap.crosswise] * bool(heap.crosswise)], centre, top, width, room)
    _label(image, f"{heap.label} ({heap.size})", centre, top + height + 13, 13, _MUTED, room)


def _plate(image: Image.Image, place: Place, centre: int, top: int, room: int, *, on_turn: bool) -> None:
    notes = " · ".join(place.notes)
    width = int(min(room, max(font(16).getlength(place.name), font(13).getlength(notes), 90) + 32))
    _put(image, _rounded(width, 42, 12, _DARK, _GOLD if on_turn else None), centre - width / 2, top)
    _label(
        image, place.name, centre, top + (13 if notes else 21), 16, _GOLD if on_turn else _CREAM, width - 16
    )
    _label(image, notes, centre, top + 30, 13, _MUTED, width - 16)


def _trick(image: Image.Image, scene: Scene) -> None:
    width, step, top = 76, 94, 196
    for place, (seat, card, call) in enumerate(scene.trick):
        centre, wins = WIDTH / 2 + step * (place - (len(scene.trick) - 1) / 2), seat == scene.taken_by
        if wins:
            _put(image, _rounded(width + 8, width * 7 // 5 + 8, 10, _GOLD), centre - width / 2 - 4, top - 4)
        _card(image, card, centre - width / 2, top, width)
        _label(image, call, centre, top - 14, 15, _GOLD, step + 4)
        _label(image, scene.seats[seat].name, centre, top + 122, 13, _GOLD if wins else _MUTED, step - 6)


def _caption(image: Image.Image, story: str, prompt: str) -> None:
    for size in (17, 15, 13):
        if len(lines := _wrapped(story, size)) <= _CAPTION_LINES:
            break
    for row, line in enumerate(lines[-_CAPTION_LINES:]):
        _label(image, line, WIDTH / 2, _FELT_HEIGHT + 18 + 23 * row, size, _CREAM, WIDTH - _MARGIN)
    _label(image, prompt, WIDTH / 2, HEIGHT - 20, 17, _GOLD, WIDTH - _MARGIN)


def _wrapped(text: str, size: int) -> list[str]:
    lines = [""]
    for word in text.split():
        if font(size).getlength(f"{lines[-1]} {word}") > WIDTH - 2 * _MARGIN:
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".lstrip()
    return lines


def _palette(timeline: Timeline, voice: Voice) -> Image.Image:
    """One for all frames, so that the felt doesn't flicker: from the first, with every kind of card on it."""
    scene = scene_at(timeline, 0, voice)
    sample = draw_table(scene, 0, scene.events)
    for place, name in enumerate(("KH", "QS", "JD", "QH", "TC", "TH", None)):
        card = card_image(name, 110)
        sample.paste(card, (120 * place + 30, 330), card)
    return sample.quantize(255, Image.Quantize.MEDIANCUT, kmeans=2)

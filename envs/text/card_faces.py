"""The playing cards, drawn with Pillow on a face of 100 by 140 units."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from cardzoo.envs.cards import rank_and_suit

Point = tuple[float, float]
Box = tuple[float, float, float, float]

WIDTH, HEIGHT = 100, 140
RED, BLACK, BLUE, GOLD, PAPER = "#c42430", "#1c2029", "#27497c", "#dfa937", "#fffdf7"
_SKIN = "#f7d7b5"
_SCALE = 5

# The pips above the middle and on it. Those above are repeated below.
_CORNERS, _CENTRE = ((35.5, 27), (64.5, 27)), ((50, 70),)
_PIPS = {
    "2": ((50, 29),),
    "3": ((50, 29), *_CENTRE),
    "4": _CORNERS,
    "5": (*_CORNERS, *_CENTRE),
    "6": (*_CORNERS, (35.5, 70), (64.5, 70)),
    "7": (*_CORNERS, (35.5, 70), (64.5, 70)),
    "8": (*_CORNERS, (35.5, 70), (64.5, 70), (50, 48.5)),
    "9": (*_CORNERS, (35.5, 55.5), (64.5, 55.5), *_CENTRE),
    "10": (*_CORNERS, (35.5, 55.5), (64.5, 55.5), (50, 41)),
}


@cache
def font(size: int, face: str = "Sans") -> ImageFont.FreeTypeFont:
    """DejaVu, which comes with matplotlib, so that pictures are the same on every machine."""
    return ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts" / "ttf" / f"DejaVu{face}.ttf", size)


def _curve(*points: Point) -> list[Point]:
    """A path of cubic Bézier pieces: a start, and then two controls and an end for each piece."""
    path = [points[0]]
    for first in range(0, len(points) - 1, 3):
        xs, ys = zip(*points[first : first + 4], strict=True)
        for step in range(1, 17):
            t = step / 16
            weights = ((1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3)
            x, y = (sum(w * value for w, value in zip(weights, values, strict=True)) for values in (xs, ys))
            path.append((x, y))
    return path


def _mirrored(half: Sequence[Point], axis: float = 0) -> list[Point]:
    return [*half, *((2 * axis - x, y) for x, y in reversed(half))]


_HEART = _mirrored(
    _curve((0, 1), (-0.3, 0.5), (-0.95, 0.05), (-0.95, -0.45), (-0.95, -1.05), (-0.15, -1.15), (0, -0.5))
)
_DIAMOND = _mirrored(
    _curve((0, -1.05), (-0.2, -0.68), (-0.5, -0.3), (-0.8, 0), (-0.5, 0.3), (-0.2, 0.68), (0, 1.05))
)
_STEM = _mirrored(_curve((-0.05, 0), (-0.05, 0.55), (-0.15, 0.85), (-0.4, 1)))
_OUTLINES = {
    "H": [_HEART],
    "D": [_DIAMOND],
    "S": [[(x * 0.95, -y * 0.86 - 0.18) for x, y in _HEART], _STEM],
    "C": [_STEM, [(0, -0.5), (0.4, 0.25), (-0.4, 0.25)]],
}
_CLUB_LEAVES = ((0, -0.55), (-0.52, 0.22), (0.52, 0.22))


class Pen:
    """Draws in its own units on a larger, transparent image. Scaling that down smooths the edges."""

    def __init__(self, width: float, height: float, scale: float) -> None:
        self.scale = scale
        self.image = Image.new("RGBA", (round(width * scale), round(height * scale)))
        self._draw = ImageDraw.Draw(self.image)

    def polygon(self, points: Iterable[Point], fill: str) -> None:
        self._draw.polygon([(x * self.scale, y * self.scale) for x, y in points], fill)

    def line(self, points: Iterable[Point], fill: str, width: float) -> None:
        path = [(x * self.scale, y * self.scale) for x, y in points]
        self._draw.line(path, fill, round(width * self.scale), joint="curve")

    def oval(self, x: float, y: float, radius: float, fill: str, height: float | None = None) -> None:
        height = height or radius
        self._draw.ellipse(self._scaled((x - radius, y - height, x + radius, y + height)), fill)

    def box(
        self, box: Box, radius: float, fill: str | None, edge: str | None = None, width: float = 1
    ) -> None:
        self._draw.rounded_rectangle(
            self._scaled(box), radius * self.scale, fill, edge, round(width * self.scale)
        )

    def suit(self, suit: str, x: float, y: float, size: float, fill: str) -> None:
        """`size` is half of its height, and negative to stand it on its head."""
        for outline in _OUTLINES[suit]:
            self.polygon(((x + across * size, y + down * size) for across, down in outline), fill)
        for across, down in _CLUB_LEAVES if suit == "C" else ():
            self.oval(x + across * size, y + down * size, abs(size) * 0.45, fill)

    def text(self, text: str, x: float, y: float, size: float, fill: str, widest: float) -> None:
        """Centred, and squeezed to fit if need be."""
        face = font(round(size * self.scale), "Serif-Bold")
        left, _, right, _ = face.getbbox(text)
        strip = Image.new("RGBA", (max(int(right - left), 1), round(size * self.scale * 1.4)))
        ImageDraw.Draw(strip).text((-left, strip.height / 2), text, fill, face, anchor="lm")
        strip = strip.resize((min(strip.width, round(widest * self.scale)), strip.height))
        corner = (round(x * self.scale - strip.width / 2), round(y * self.scale - strip.height / 2))
        self.image.alpha_composite(strip, corner)

    def _scaled(self, box: Box) -> Box:
        left, top, right, bottom = (each * self.scale for each in box)
        return left, top, right - 1, bottom - 1


@lru_cache(maxsize=512)
def card_image(name: str | None, width: int) -> Image.Image:
    """The card called `name`, or for None its back. The image is shared: don't draw on it."""
    pen = Pen(WIDTH, HEIGHT, _SCALE)
    pen.box((0, 0, WIDTH, HEIGHT), 8, PAPER, "#a9a596", 0.8)
    if name is None:
        _back(pen)
    elif parts := rank_and_suit(name):
        _face(pen, *parts)
    else:
        pen.text(name, 16, 17, 20, BLACK, 22)
        pen.text(name, 50, 72, 44, BLUE, 76)
    return pen.image.resize((width, width * HEIGHT // WIDTH), Image.Resampling.LANCZOS, reducing_gap=2)


def _back(pen: Pen) -> None:
    pen.box((6, 6, 94, 134), 4, "#8c2231")
    pen.box((9.5, 9.5, 90.5, 130.5), 2, None, "#e3bd7a", 0.8)
    for row in range(15):
        for column in range(7 - row % 2):
            pen.suit("D", 18.5 + 10.5 * (column + row % 2 / 2), 18.2 + 7.4 * row, 4.6, "#ad4049")
    pen.oval(50, 70, 21, "#e3bd7a")
    pen.oval(50, 70, 19.8, "#731a28")
    for suit, x, y in (("S", 50, 59.5), ("H", 60.5, 70), ("C", 50, 80.5), ("D", 39.5, 70)):
        pen.suit(suit, x, y, 5.2, "#f1d6a0")


def _face(pen: Pen, rank: str, suit: str) -> None:
    ink = RED if suit in "HD" else BLACK
    half = Pen(WIDTH, HEIGHT, _SCALE)
    half.text(rank, 13.5, 16.5, 23, ink, 20)
    half.suit(suit, 13.5, 38, 8.5, ink)
    if rank in "JQK":
        pen.box((26, 10, 74, 130), 4, "#f6ecd2", GOLD, 0.8)
        _court_figure(half, rank, suit)
    elif rank == "A":
        pen.suit(suit, 50, 70, 24, ink)
    else:
        for x, y in _PIPS[rank]:
            (pen if y == HEIGHT / 2 else half).suit(suit, x, y, 8.8, ink)
        if rank == "7":
            pen.suit(suit, 50, 48.5, 8.8, ink)
    pen.image.alpha_composite(half.image)
    pen.image.alpha_composite(half.image.transpose(Image.Transpose.ROTATE_180))


def _court_figure(pen: Pen, rank: str, suit: str) -> None:
    """Head and shoulders, down to the middle of the card."""
    robe, trim = (RED, BLUE) if suit in "HD" else (BLUE, RED)
    hair = {"K": "#8d8a86", "Q": "#c9822b" if suit in "HD" else "#4a2c1d", "J": "#7a4a25"}[rank]
    pen.polygon(_mirrored(_curve((50, 45), (38, 45), (27, 50), (27, 70)), 50), robe)
    pen.oval(50, 38 if rank == "Q" else 35, 13 if rank == "Q" else 12, hair, 15 if rank == "Q" else 10.5)
    pen.polygon(_mirrored([(42, 46), (36, 49), (43, 70)], 50), GOLD)
    pen.polygon(_mirrored([(44, 46), (40.5, 49), (45.5, 70)], 50), trim)
    pen.polygon(_mirrored([(46, 42), (44, 49), (50, 54)], 50), _SKIN)
    pen.oval(50, 35.5, 8.6, _SKIN, 10)
    for x in (34, 66):
        pen.suit(suit, x, 62, 3.8, PAPER)
    for y in (59, 65):
        pen.oval(50, y, 1.3, GOLD)
    {"K": _king, "Q": _queen, "J": _jack}[rank](pen, hair, trim)
    for eye in (46.4, 53.6):
        pen.oval(eye, 34.5, 1.05, BLACK, 1.3)
    pen.line(_curve((47.6, 40.6), (49, 42), (51, 42), (52.4, 40.6)), "#a8323a", 1)
    pen.line([(27, 69.6), (73, 69.6)], GOLD, 1.2)


def _king(pen: Pen, hair: str, trim: str) -> None:
    pen.polygon(
        _mirrored(_curve((50, 38), (45, 38), (43, 40), (41.2, 35), (40, 46), (46, 50), (50, 55)), 50), hair
    )
    pen.oval(50, 41.4, 3.4, _SKIN, 1.9)
    pen.polygon(_mirrored([(50, 15), (45, 22), (37, 17), (40, 30)], 50), GOLD)
    for x, y in ((37, 17), (50, 15), (63, 17)):
        pen.oval(x, y, 1.9, GOLD)
    for x in (44, 50, 56):
        pen.oval(x, 26.5, 1.4, trim)


def _queen(pen: Pen, hair: str, trim: str) -> None:
    for side in (-1, 1):
        fringe = _curve((0, 26), (3, 31), (6, 31), (9, 35), (11, 28), (7, 24), (0, 24))
        pen.polygon(((50 + side * x, y) for x, y in fringe), hair)
    pen.polygon(
        _mirrored([(50, 16), (47.5, 21), (44.5, 18), (43.5, 22.5), (39.5, 20.5), (42.5, 27)], 50), GOLD
    )
    pen.oval(50, 23.5, 1.6, trim)
    for x, y in ((45.2, 48), (47.3, 49.8), (50, 50.5), (52.7, 49.8), (54.8, 48)):
        pen.oval(x, y, 1.1, PAPER)


def _jack(pen: Pen, hair: str, trim: str) -> None:
    pen.polygon(_curve((54, 25), (55, 16), (63, 13), (70, 13), (68, 20), (62, 25), (54, 25)), GOLD)
    pen.polygon(_curve((39, 30), (31, 22), (42, 18), (50, 19), (60, 19), (67, 24), (61, 30)), trim)
    pen.line([(39, 29.5), (61, 29.5)], GOLD, 1.8)

"""Smooth shapes, suit signs and type, on top of Pillow."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

Point = tuple[float, float]
Box = tuple[float, float, float, float]


@cache
def font(size: int, face: str = "Sans") -> ImageFont.FreeTypeFont:
    """DejaVu, which comes with matplotlib, so that pictures are the same on every machine."""
    return ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts" / "ttf" / f"DejaVu{face}.ttf", size)


def curve(*points: Point) -> list[Point]:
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


def mirrored(half: Sequence[Point], axis: float = 0) -> list[Point]:
    return [*half, *((2 * axis - x, y) for x, y in reversed(half))]


_HEART = mirrored(
    curve((0, 1), (-0.3, 0.5), (-0.95, 0.05), (-0.95, -0.45), (-0.95, -1.05), (-0.15, -1.15), (0, -0.5))
)
_STEM = mirrored(curve((-0.05, 0), (-0.05, 0.55), (-0.15, 0.85), (-0.4, 1)))
_OUTLINES = {
    "H": [_HEART],
    "D": [
        mirrored(
            curve((0, -1.05), (-0.2, -0.68), (-0.5, -0.3), (-0.8, 0), (-0.5, 0.3), (-0.2, 0.68), (0, 1.05))
        )
    ],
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

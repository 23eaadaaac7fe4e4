"""How the number of classes was found.

The command draws it by default, so with Pillow: Matplotlib would cost more than the search.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from entroseg.figures.lettering import font

_WIDTH, _HEIGHT, _TOP, _BOTTOM, _TICK, _DOT = 936, 350, 42, 290, 5, 5
# The picture has a palette: greys from black to white, and then the accent.
_INK, _MUTED, _WHITE, _ACCENT = 34, 138, 254, 255
_PALETTE = bytes(np.repeat(np.linspace(0, 255, 255).astype(np.uint8), 3)) + bytes((213, 94, 0))


class _Axis(NamedTuple):
    """From values to pixels."""

    low: float
    high: float
    start: int
    end: int

    @classmethod
    def around(cls, values: Sequence[float], start: int, end: int) -> "_Axis":
        low, high = min([0, *values]), max([0, *values])
        margin = (high - low) / 20 or 1
        return cls(low - margin, high + margin, start, end)

    def __call__(self, value: float) -> int:
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start))

    def ticks(self, most: int, least_step: float = 0) -> dict[int, str]:
        """Round values, by their place."""
        rough = max((self.high - self.low) / most, least_step)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(n * power for n in (1, 2, 5, 10) if n * power >= rough)
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return {self(n * step): f"{n * step:g}".replace("-", "\N{MINUS SIGN}") for n in multiples}


def draw_search(path: Path, summary: dict[str, Any]) -> None:
    """From `Model.summary()`: what each count gains, and the spaces that were compared."""
    picture = Image.new("L", (_WIDTH, _HEIGHT), _WHITE)
    _draw_scores(picture, summary, 94, 474)
    _draw_spaces(picture, summary.get("spaces", []), 690, 916)
    picture.putpalette(_PALETTE)
    picture.save(path, "PNG", compress_level=1)


def _draw_scores(picture: Image.Image, summary: dict[str, Any], left: int, right: int) -> None:
    pen, chosen = ImageDraw.Draw(picture), summary["n_classes"]
    gains = {row["classes"]: row["gain"] for row in summary["scores"]}
    x = _Axis(0.5, max(gains, default=1) + 0.7, left, right)
    y = _Axis.around(list(gains.values()), _BOTTOM, _TOP)
    for count, gain in gains.items():
        top, bottom = sorted((y(gain), y(0)))
        colour = _ACCENT if count == chosen else _MUTED
        pen.rectangle((x(count - 0.35), top, x(count + 0.35), bottom), colour)
    pen.line((left, y(0), right, y(0)), _INK)
    title = f"Classes: {chosen}"
    if summary["runner_up"] is not None:
        title = f"Found: {summary.get('found', chosen)}. Runner-up: {summary['runner_up']}"
    _frame(pen, x, x.ticks(9, 1), y.ticks(7), title, "Classes")
    caption = Image.new("L", (_BOTTOM - _TOP, 20), _WHITE)
    ImageDraw.Draw(caption).text(
        (caption.width / 2, 0), "Gain over one class", _INK, font(14), "ma"
    )
    picture.paste(caption.transpose(Image.Transpose.ROTATE_90), (14, _TOP))


def _draw_spaces(picture: Image.Image, spaces: list[dict[str, Any]], left: int, right: int) -> None:
    pen, lengths = ImageDraw.Draw(picture), [space["length"] for space in spaces]
    excess = [length - min(lengths) for length in lengths]
    x, y = _Axis.around(excess, left, right), _Axis(-0.5, max(len(spaces), 1) - 0.5, _TOP, _BOTTOM)
    for row, more in enumerate(excess):
        pen.circle((x(more), y(row)), _DOT, _MUTED if more else _ACCENT)
    names = {y(row): _name(space) for row, space in enumerate(spaces)}
    _frame(pen, x, x.ticks(5), names, "Feature spaces", "Score above the best")


def _frame(
    pen: ImageDraw.ImageDraw,
    x: _Axis,
    below: dict[int, str],
    beside: dict[int, str],
    title: str,
    caption: str,
) -> None:
    left, middle = x.start, (x.start + x.end) // 2
    pen.line((left, _TOP, left, _BOTTOM, x.end, _BOTTOM), _INK)
    for at, text in below.items():
        pen.line((at, _BOTTOM, at, _BOTTOM + _TICK), _INK)
        pen.text((at, _BOTTOM + 2 * _TICK), text, _INK, font(14), "ma")
    for at, text in beside.items():
        pen.line((left - _TICK, at, left, at), _INK)
        pen.text((left - 2 * _TICK, at), text, _INK, font(14), "rm")
    pen.text((middle, _TOP - 2 * _TICK), title, _INK, font(14), "ms")
    pen.text((middle, _BOTTOM + 32), caption, _INK, font(14), "ma")


def _name(space: dict[str, Any]) -> str:
    parts = [
        space["scale"] == "log" and "log",
        space["shading"] and f"{space['shading']} field",
        space["texture"] and "texture",
    ]
    return ", ".join(filter(None, parts)) or "plain"

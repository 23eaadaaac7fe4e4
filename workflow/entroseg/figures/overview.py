"""The overview: an image, the outlines of its classes, and its labels.

It is drawn for every image of a batch, so with Pillow: Matplotlib would cost more than the fit.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from entroseg.classes.table import ClassTable
from entroseg.figures.planes import (
    MISSING,
    in_colour,
    resampled,
    shown_bands,
    shown_plane,
    stretched,
)
from entroseg.settings import MAX_CLASSES
from entroseg.source import Source

_LONGEST_EDGE, _SHORTEST_EDGE, _STACKED_EDGE = 560, 256, 1120
_GAP, _LINE, _LONGEST_NAME = 8, 20, 40
# One palette holds the greys, the labels and the outlines: a third of RGB's bytes to compress.
_GREYS = 254 - MAX_CLASSES
_WHITE, _NO_LABEL, _OUTLINE = _GREYS - 1, _GREYS, 255


class _View(NamedTuple):
    """One plane, at the size of its panels."""

    title: str
    values: np.ndarray
    classes: np.ndarray


def draw_overview(
    path: Path | IO[bytes],
    image: Source,
    labels: Source,
    legend: ClassTable,
    fractions: Mapping[int, float],
    *,
    band_numbers: Sequence[int | str],
    dtype: np.dtype,
    depth_axis: int | None = None,
    columns_first: bool = False,
) -> None:
    """Save the picture as PNG. `columns_first` is NIfTI's order, which is shown with y upwards."""
    bands = shown_bands(band_numbers, dtype)
    title = "image"
    if image.n_bands > len(bands):
        title = f"band{'s' * (len(bands) > 1)} " + ", ".join(str(band_numbers[b]) for b in bands)
    lengths = np.multiply(image.shape, image.spacing or 1)
    down, across = lengths[1::-1] if columns_first else lengths[-2:]
    stacked = depth_axis is None and bool(across > 2 * down)
    longest = max(image.shape)
    edge = min(longest * -(-_SHORTEST_EDGE // longest), _STACKED_EDGE if stacked else _LONGEST_EDGE)

    def view(cut: int | None) -> _View:
        plane, flat = shown_plane(labels, cut), [at for at in range(len(lengths)) if at != cut]
        size = np.ones(len(plane), int)
        size[flat] = np.maximum(np.rint(lengths[flat] / lengths.max() * edge), 1)
        values, classes = resampled(image, labels, plane, size.tolist(), bands)
        values, classes = values.reshape(-1, *size[flat]), classes.reshape(size[flat])
        if columns_first:
            values, classes = values.swapaxes(1, 2)[:, ::-1], classes.T[::-1]
        if cut is None:
            return _View(title, values, classes)
        along = ("column", "row", "slice")[cut if columns_first else 2 - cut]
        return _View(f"{title}, {along} {plane[cut].stop} of {image.shape[cut]}", values, classes)

    cuts = [depth_axis, *(at for at in range(3) if depth_axis not in (None, at))]
    is_photo = image.n_bands == 3 and dtype == np.uint8
    picture, boxes = _compose(list(map(view, cuts)), legend, fractions, stacked, is_photo)
    text = PngImagePlugin.PngInfo()
    text.add_text("panels", json.dumps(boxes))
    picture.save(path, "PNG", pnginfo=text, compress_level=1)


def panels_of(path: str | Path) -> list[list[Image.Image]]:
    """For each plane of a saved overview: its image, its outlines and its labels."""
    with Image.open(path) as overview:
        planes = json.loads(overview.info["panels"])
        return [[overview.crop(box).convert("RGB") for box in boxes] for boxes in planes]


def _compose(
    views: list[_View],
    legend: ClassTable,
    fractions: Mapping[int, float],
    stacked: bool,
    photo: bool,
) -> tuple[Image.Image, list[list[list[int]]]]:
    """A row of three panels for each view, or a column for a wide one; then the legend."""
    column = max(170, *(view.classes.shape[1] for view in views)) + _GAP
    width, bottom, boxes = _GAP + column * (1 if stacked else 3), 0, []
    for view in views:
        down, across = view.classes.shape
        row = _LINE + down + _GAP
        corners = [
            (_GAP, _LINE + at * row) if stacked else (_GAP + at * column, _LINE + bottom)
            for at in range(3)
        ]
        boxes.append([[left, top, left + across, top + down] for left, top in corners])
        bottom += row * (3 if stacked else 1)
    keys = [
        _text(f"{label}{f' {name}'[: _LONGEST_NAME + 1].rstrip()}: {fractions[label]:.1%}")
        for label, name in legend.names.items()
    ]
    key_width = max(key.shape[1] for key in keys) + 28
    per_line = max((width - _GAP) // key_width, 1)
    canvas = np.full((bottom + _LINE * -(-len(keys) // per_line), width), _WHITE, np.uint8)
    for at, key in enumerate(keys):
        top, left = bottom + at // per_line * _LINE, _GAP + at % per_line * key_width
        canvas[top + 2 : top + 14, left : left + 12] = _NO_LABEL + at + 1
        _paste(canvas, top, left + 16, key)

    labels, index = list(legend.names), np.full(256, _NO_LABEL, np.uint8)
    index[labels] += np.arange(1, len(labels) + 1, dtype=np.uint8)
    palette = np.zeros((256, 3), np.uint8)
    palette[:_GREYS] = np.linspace([0] * 3, [255] * 3, _GREYS).round()
    palette[[_NO_LABEL, _OUTLINE, *index[labels]]] = MISSING, (255, 212, 0), *legend.palette[labels]
    count = f"{len(labels)} class{'es' * (len(labels) > 1)}"
    for view, panels in zip(views, boxes, strict=True):
        for (left, top, _, _), caption in zip(panels, (view.title, "outlines", count), strict=True):
            _paste(canvas, top - _LINE + 2, left, _text(caption))
        _paste(canvas, panels[2][1], panels[2][0], index[view.classes])
    is_grey = len(views[0].values) == 1
    canvas = canvas if is_grey else palette.take(canvas, axis=0)
    for (_, values, classes), (first, second, _) in zip(views, boxes, strict=True):
        counted = classes > 0
        if is_grey:
            shown = np.where(counted, stretched(values[0], counted, _WHITE), _NO_LABEL)
        else:
            shown = in_colour(values, counted, photo)
        _paste(canvas, first[1], first[0], shown)
        shown[_borders(classes, counted)] = _OUTLINE if is_grey else palette[_OUTLINE]
        _paste(canvas, second[1], second[0], shown)
    picture = Image.fromarray(canvas)
    if is_grey:
        picture.putpalette(palette.tobytes())
    return picture, boxes


def _borders(classes: np.ndarray, counted: np.ndarray) -> np.ndarray:
    border = np.zeros(classes.shape, bool)
    border[1:] = (classes[1:] != classes[:-1]) & counted[1:] & counted[:-1]
    border[:, 1:] |= (classes[:, 1:] != classes[:, :-1]) & counted[:, 1:] & counted[:, :-1]
    return border


def _paste(canvas: np.ndarray, top: int, left: int, part: np.ndarray) -> None:
    place = canvas[top : top + len(part), left : left + part.shape[1]]
    place[:] = part[: place.shape[0], : place.shape[1]]


def _text(text: str) -> np.ndarray:
    return np.hstack([_glyph(character) for character in text])


@lru_cache
def _glyph(character: str) -> np.ndarray:
    picture = Image.new("L", (max(round(_font().getlength(character)), 1), _LINE - 3), _WHITE)
    ImageDraw.Draw(picture).text((0, 0), character, fill=20, font=_font())
    return np.asarray(picture)


@cache
def _font() -> ImageFont.FreeTypeFont:
    """Matplotlib's, which has the accents and alphabets that Pillow's own lacks."""
    package = find_spec("matplotlib")
    assert package is not None and package.origin is not None
    return ImageFont.truetype(Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", 12)

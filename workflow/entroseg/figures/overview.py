"""The overview: an image, the outlines of its classes, and its labels.

It is drawn for every image of a batch, so with Pillow: Matplotlib would cost more than the fit.
"""

import json
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from entroseg.colours import class_colours
from entroseg.settings import MAX_CLASSES
from entroseg.source import Source, Window, whole
from entroseg.tiles import default_size, tiles

_LONGEST_EDGE, _SHORTEST_EDGE, _STACKED_EDGE = 560, 256, 1120
_GAP, _LINE = 8, 20
# One palette holds the greys, the labels and the outlines: a third of RGB's bytes to compress.
_GREYS = 254 - MAX_CLASSES
_WHITE, _NO_LABEL, _OUTLINE = _GREYS - 1, _GREYS, 255
_PALETTE = np.vstack(
    [
        np.linspace([0] * 3, [255] * 3, _GREYS).round(),
        [(228, 222, 236)],
        class_colours(MAX_CLASSES)[1:],
        [(255, 212, 0)],
    ]
).astype(np.uint8)


def shown_plane(labels: Source, depth_axis: int | None) -> Window:
    """All of a 2-D image; of a volume, the middle slice, or one near it if that is all masked."""
    window = whole(labels.shape)
    if depth_axis is None:
        return window
    depth = labels.shape[depth_axis]
    slices = sorted(range(depth), key=lambda at: abs(at - depth // 2))
    for at in [*slices[:: max(1, depth // 16)], *slices]:
        plane = (*window[:depth_axis], slice(at, at + 1), *window[depth_axis + 1 :])
        if any(labels.read(part)[0].any() for part, _ in _tiles_of(plane)):
            break
    return plane


def draw_overview(
    path: Path,
    image: Source,
    labels: Source,
    fractions: Sequence[float],
    *,
    band_numbers: Sequence[int | str],
    depth_axis: int | None = None,
    columns_first: bool = False,
) -> None:
    """Save the picture as PNG. `columns_first` is NIfTI's order, which is shown with y upwards."""
    plane = shown_plane(labels, depth_axis)
    flat = [axis for axis in range(len(plane)) if axis != depth_axis]
    lengths = np.array([image.shape[axis] * (image.spacing or (1, 1, 1))[axis] for axis in flat])
    down, across = lengths[::-1] if columns_first else lengths
    stacked = bool(across > 2 * down)
    longest = max(image.shape[axis] for axis in flat)
    edge = min(longest * -(-_SHORTEST_EDGE // longest), _STACKED_EDGE if stacked else _LONGEST_EDGE)
    size = np.ones(len(plane), int)
    size[flat] = np.maximum(np.rint(lengths / lengths.max() * edge), 1)

    bands = [0] if image.n_bands < 3 else [0, 1, 2] if image.n_bands == 3 else [3, 2, 1]
    values, classes = _resampled(image, labels, plane, size, bands)
    values, classes = values.reshape(-1, *size[flat]), classes.reshape(size[flat])
    if columns_first:
        values, classes = values.swapaxes(1, 2)[:, ::-1], classes.T[::-1]

    title = "image"
    if image.n_bands > len(bands):
        title = f"band{'s' * (len(bands) > 1)} " + ", ".join(str(band_numbers[b]) for b in bands)
    if depth_axis is not None:
        title += f", slice {plane[depth_axis].stop} of {image.shape[depth_axis]}"
    picture, box = _compose(values, classes, title, fractions, stacked)
    text = PngImagePlugin.PngInfo()
    text.add_text("outlines", json.dumps(box))
    picture.save(path, "PNG", pnginfo=text, compress_level=1)


def outlines_of(path: str | Path) -> Image.Image:
    """The outlines panel of a saved overview."""
    with Image.open(path) as overview:
        return overview.crop(json.loads(overview.info["outlines"])).convert("RGB")


def _tiles_of(plane: Window, bands: int = 1) -> list[tuple[Window, Window]]:
    """Windows that cover the plane: in the image, and within the plane."""
    parts = tiles([part.stop - part.start for part in plane], default_size(2, bands))
    return [
        (
            tuple(
                slice(a.start + b.start, a.start + b.stop) for a, b in zip(plane, part, strict=True)
            ),
            part,
        )
        for part in parts
    ]


def _resampled(
    image: Source, labels: Source, plane: Window, size: np.ndarray, bands: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest pixel to each of the panel's, read a tile at a time."""
    nearest = [
        ((np.arange(count) + 0.5) * (part.stop - part.start) / count).astype(int)
        for part, count in zip(plane, size, strict=True)
    ]
    values, classes = np.zeros((len(bands), *size)), np.zeros(size, np.uint8)
    for window, part in _tiles_of(plane, image.n_bands):
        target = tuple(
            slice(*np.searchsorted(picks, (span.start, span.stop)))
            for picks, span in zip(nearest, part, strict=True)
        )
        pixels, tile_labels = image.read(window)[0][bands], labels.read(window)[0]
        for axis, (picks, span, place) in enumerate(zip(nearest, part, target, strict=True), 1):
            pixels = pixels.take(picks[place] - span.start, axis)
            tile_labels = tile_labels.take(picks[place] - span.start, axis)
        values[(slice(None), *target)], classes[target] = pixels, tile_labels[0]
    return values, classes


def _stretched(band: np.ndarray, counted: np.ndarray, top: int) -> np.ndarray:
    """From the 0.5th to the 99.5th percentile, or further for a rare class on flat ground."""
    sample = band[counted]
    if not sample.size:
        return np.zeros(band.shape, np.uint8)
    ordered = np.sort(sample[:: sample.size // 8192 | 1])
    low, high = ordered[len(ordered) // 200], ordered[-1 - len(ordered) // 200]
    if low == high:
        low, high = sample.min(), sample.max()
    levels = (np.where(counted, band, low).clip(low, high) - low) / (high - low or 1)
    return (levels * top + 0.5).astype(np.uint8)


def _brightened(colours: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """A few clouds or roofs would leave the rest of a satellite's scene black."""
    if 2 * np.count_nonzero((colours[..., 1] < 40) & counted) <= np.count_nonzero(counted):
        return colours
    return (255 * np.linspace(0, 1, 256) ** 0.55).astype(np.uint8).take(colours)


def _compose(
    values: np.ndarray, classes: np.ndarray, title: str, fractions: Sequence[float], stacked: bool
) -> tuple[Image.Image, list[int]]:
    (height, width), counted = classes.shape, classes > 0
    border = np.zeros(classes.shape, bool)
    border[1:] = (classes[1:] != classes[:-1]) & counted[1:] & counted[:-1]
    border[:, 1:] |= (classes[:, 1:] != classes[:, :-1]) & counted[:, 1:] & counted[:, :-1]

    column, row = max(width, 170) + _GAP, _LINE + height + _GAP
    corners = [
        (_LINE + at * row, _GAP) if stacked else (_LINE, _GAP + at * column) for at in range(3)
    ]
    full_width = corners[2][1] + column
    per_line, bottom = full_width // 90, corners[2][0] + height + _GAP
    canvas = np.full(
        (bottom + _LINE * -(-len(fractions) // per_line), full_width), _WHITE, np.uint8
    )
    panels = [(slice(top, top + height), slice(left, left + width)) for top, left in corners]
    count = f"{len(fractions)} class{'es' * (len(fractions) > 1)}"
    for (top, left), caption in zip(corners, (title, "outlines", count), strict=True):
        _write(canvas, top - _LINE + 2, left, caption)
    for at, fraction in enumerate(fractions):
        top, left = bottom + at // per_line * _LINE, _GAP + at % per_line * 88
        canvas[top + 2 : top + 14, left : left + 12] = _NO_LABEL + at + 1
        _write(canvas, top, left + 16, f"{at + 1}: {fraction:.1%}")
    canvas[panels[2]] = _NO_LABEL + classes

    if len(values) == 1:
        shown = np.where(counted, _stretched(values[0], counted, _WHITE), _NO_LABEL)
        outline = np.uint8(_OUTLINE)
    else:
        canvas, outline = _PALETTE.take(canvas, axis=0), _PALETTE[_OUTLINE]
        shown = np.dstack([_stretched(band, counted, 255) for band in values])
        shown = _brightened(shown, counted)
        shown[~counted] = _PALETTE[_NO_LABEL]
    canvas[panels[0]] = canvas[panels[1]] = shown
    canvas[panels[1]][border] = outline
    picture = Image.fromarray(canvas)
    if canvas.ndim == 2:
        picture.putpalette(_PALETTE.tobytes())
    top, left = corners[1]
    return picture, [left, top, left + width, top + height]


def _write(canvas: np.ndarray, top: int, left: int, text: str) -> None:
    glyphs = np.hstack([_glyph(character) for character in text])
    place = canvas[top : top + len(glyphs), left : left + glyphs.shape[1]]
    place[:] = glyphs[: place.shape[0], : place.shape[1]]


@lru_cache
def _glyph(character: str) -> np.ndarray:
    picture = Image.new("L", (round(_font().getlength(character)), _LINE - 3), _WHITE)
    ImageDraw.Draw(picture).text((0, 0), character, fill=20, font=_font())
    return np.asarray(picture)


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(13)

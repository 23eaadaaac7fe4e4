"""The overview: an image, the outlines of its classes, and its labels.

It is drawn for every image of a batch, so with Pillow: Matplotlib would cost more than the fit.
"""

import io
import json
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

from entroseg.classes.table import ClassTable
from entroseg.figures.lettering import font
from entroseg.figures.planes import (
    MISSING,
    Plane,
    in_colour,
    planes_of,
    resampled,
    shown_bands,
    shown_plane,
    stretched,
)
from entroseg.io.image_file import ImageFile
from entroseg.settings import MAX_CLASSES
from entroseg.source import Source

_LONGEST_EDGE, _SHORTEST_EDGE, _STACKED_EDGE = 560, 256, 1120
_GAP, _LINE, _LONGEST_NAME, _CHART = 8, 20, 40, 160
# One palette holds the greys, the labels and the outlines: a third of RGB's bytes to compress.
_GREYS = 254 - MAX_CLASSES
_WHITE, _NO_LABEL, _OUTLINE = _GREYS - 1, _GREYS, 255
_PNG_HEADER = 33


class _View(NamedTuple):
    """One plane, at the size of its panels."""

    title: str
    sides: str
    values: np.ndarray
    classes: np.ndarray


class Overview(NamedTuple):
    picture: Image.Image
    boxes: list[list[Any]]
    """For each plane, where its image, its outlines and its labels lie."""
    sides: list[str]
    """Which way the planes of a scan face."""

    @classmethod
    def read(cls, path: str | Path) -> "Overview":
        with Image.open(path) as picture:
            boxes, sides = (json.loads(picture.info.get(key, "[]")) for key in ("panels", "planes"))
            return cls(picture.copy(), boxes, sides)

    def panels(self, which: int) -> list[Image.Image]:
        """Of each plane: 0 for the image, 1 for the outlines and 2 for the labels."""
        return [self.picture.crop(boxes[which]) for boxes in self.boxes]

    def png(self) -> bytes:
        file = io.BytesIO()
        if self.picture.mode == "RGB":  # Pillow tries every filter on each row, which is slow.
            pixels, rows = np.asarray(self.picture), imagecodecs.PNG.FILTER.UP
            file.write(imagecodecs.png_encode(pixels, level=1, filter=rows))
        else:
            self.picture.save(file, "PNG", compress_level=1)
        rest = file.getvalue()[_PNG_HEADER:]
        file.seek(_PNG_HEADER)
        for key, value in (("panels", self.boxes), ("planes", self.sides)):
            PngImagePlugin.putchunk(file, b"tEXt", f"{key}\0{json.dumps(value)}".encode())
        file.write(rest)
        return file.getvalue()


def draw_overview(
    image: ImageFile,
    source: Source,
    labels: Source,
    legend: ClassTable,
    fractions: Mapping[int, float],
    spectra: np.ndarray,
) -> Overview:
    """`spectra` has each class's mean in each band."""
    names, planes = image.band_labels, planes_of(image)
    bands, title = shown_bands(names, image.dtype), ""
    if image.n_bands > len(bands):
        title = f"band{'s' * (len(bands) > 1)} " + ", ".join(str(names[b]) for b in bands)
    lengths = np.multiply(source.shape, source.spacing or 1)
    down, across = lengths[-2:][:: -1 if planes[0].transposed else 1]
    stacked = len(planes) == 1 and bool(across > 2 * down)
    longest = max(source.shape)
    edge = min(longest * -(-_SHORTEST_EDGE // longest), _STACKED_EDGE if stacked else _LONGEST_EDGE)

    def view(plane: Plane) -> _View:
        cut, where = plane.cut, ""
        window, flat = shown_plane(labels, cut), [at for at in range(len(lengths)) if at != cut]
        size = np.ones(len(window), int)
        size[flat] = np.maximum(np.rint(lengths[flat] / lengths.max() * edge), 1)
        values, classes = resampled(source, labels, window, size.tolist(), bands)
        values, classes = values.reshape(-1, *size[flat]), classes.reshape(size[flat])
        if cut is not None:
            where = f"{plane.name} {window[cut].stop} of {source.shape[cut]}"
        caption = ", ".join(filter(None, (title, where))) or "image"
        return _View(caption, plane.sides, plane.upright(values), plane.upright(classes))

    is_photo = image.n_bands == 3 and image.dtype == np.uint8
    picture, boxes = _compose(list(map(view, planes)), legend, fractions, stacked, is_photo)
    if image.n_bands > 1 and np.isfinite(spectra).any():
        picture = _with_spectra(picture.convert("RGB"), spectra, names, legend)
    return Overview(picture, boxes, [f"{p.name}, {p.sides}" for p in planes if p.sides])


def _with_spectra(
    picture: Image.Image, spectra: np.ndarray, names: Sequence[int | str], legend: ClassTable
) -> Image.Image:
    """With a chart below it: a line for each class, through its mean in each band."""
    page = Image.new("RGB", (picture.width, picture.height + _CHART + 3 * _LINE), "white")
    page.paste(picture)
    top, width = picture.height + _LINE + _GAP, min(picture.width - 110, 90 * len(names))
    low, high, left = np.nanmin(spectra), np.nanmax(spectra), 76
    across = left + np.linspace(_GAP, width, len(names))
    pen = ImageDraw.Draw(page)
    write = partial(pen.text, fill=(20, 20, 20), font=font())
    write((_GAP, picture.height + 2), "each class's mean, by band")
    for share in (0, 0.5, 1):
        level = top + _CHART * (1 - share)
        pen.line((left, level, left + width, level), (215, 215, 215))
        value = (
            f"{low + share * (high - low):.4g}"
            if high < 1e4
            else f"{low + share * (high - low):.0f}"
        )
        write((left - 6, level), value, anchor="rm")
    texts = [str(name)[:12] for name in names]
    step = int((max(map(font().getlength, texts)) + _GAP) // (across[1] - across[0])) + 1
    for at in range(0, len(names), step):
        write((across[at], top + _CHART + _GAP), texts[at], anchor="ma")
    for label, means in zip(legend.names, spectra, strict=True):
        points = np.c_[across, top + _CHART * (high - means) / (high - low or 1)][
            np.isfinite(means)
        ]
        pen.line(points.ravel().tolist(), legend.colour(label), 3, "curve")
    return page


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
        captions = view.title, "outlines" + f"; {view.sides}" * bool(view.sides), count
        for (left, top, _, _), caption in zip(panels, captions, strict=True):
            _paste(canvas, top - _LINE + 2, left, _text(caption))
        _paste(canvas, panels[2][1], panels[2][0], index[view.classes])
    is_grey = len(views[0].values) == 1
    canvas = canvas if is_grey else palette.take(canvas, axis=0)
    # All planes side by side, so that they get one contrast.
    values = np.hstack([view.values.reshape(len(view.values), -1) for view in views])[:, None]
    counted = np.hstack([view.classes.ravel() > 0 for view in views])[None]
    if is_grey:
        every = np.where(counted, stretched(values[0], counted, _WHITE), _NO_LABEL)
    else:
        every = in_colour(values, counted, photo)
    parts = np.split(every[0], np.cumsum([view.classes.size for view in views])[:-1])
    for (*_, classes), part, (first, second, _) in zip(views, parts, boxes, strict=True):
        shown, counted = part.reshape(*classes.shape, *part.shape[1:]), classes > 0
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
    picture = Image.new("L", (max(round(font().getlength(character)), 1), _LINE - 3), _WHITE)
    ImageDraw.Draw(picture).text((0, 0), character, fill=20, font=font())
    return np.asarray(picture)

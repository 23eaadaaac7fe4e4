"""An image under other counts of its model's class tree, for the report's slider.

Each count is labelled at full resolution and only then made small, since smoothing and texture
would give other labels on a small image.
"""

import json
import math
from dataclasses import replace

import numpy as np
from PIL import Image, PngImagePlugin

from entroseg.colours import class_colours
from entroseg.compiled.threads import map_threads
from entroseg.figures.planes import (
    MISSING,
    in_colour,
    planes_of,
    resampled,
    shown_bands,
    shown_plane,
)
from entroseg.figures.thumbnails import Preview
from entroseg.io.atomic import atomic_file
from entroseg.io.inputs import OpenedInputs
from entroseg.io.windows import extent
from entroseg.prediction.labelling import Labelling
from entroseg.results.regions import finished
from entroseg.source import ArraySource, Source, Window

_EDGE = 256
_MOST_CLASSES = 12
# The counts nearest to the chosen one: as many as this many pixels allow, and at least four.
_PIXELS, _FEWEST_COUNTS = 2_500_000, 4
# A larger picture is labelled only in its middle, and a volume in the middle of one slice.
_LARGEST_WHOLE, _MIDDLE = 2048**2, {2: 1024, 3: 256}


def draw_class_tree(
    preview: Preview,
    inputs: OpenedInputs,
    labelling: Labelling,
    labels: Source,
    min_size: float | str | None,
) -> None:
    """Save a row of label maps as PNG, and beside it as JPEG the image that they are of."""
    path = preview.tree
    model, image, plane = labelling.model, inputs.image, planes_of(inputs.image)[0]
    others = [n for n in model.predictor.counts if 1 < n <= _MOST_CLASSES and n != model.n_classes]
    path.unlink(missing_ok=True)
    if not others:
        return
    window = shown_plane(labels, plane.cut)
    is_whole = plane.cut is None and math.prod(image.shape) <= _LARGEST_WHOLE
    window = window if is_whole else _middle(window, _MIDDLE[len(window)])
    others.sort(key=lambda count: abs(count - model.n_classes))
    work = math.prod(extent(labelling.with_halo(window)[0]))
    others = others[: max(0 if preview.brief else _PIXELS // work, _FEWEST_COUNTS)]
    flat = [at for at in range(len(window)) if at != plane.cut]
    lengths = np.multiply(extent(window), image.spacing or 1)
    size = np.ones(len(window), int)
    finest = min(np.array(image.spacing or [1] * len(window))[flat])
    edge = min(_EDGE, lengths[flat].max() / finest)  # The page enlarges a smaller picture.
    size[flat] = np.maximum(np.rint(lengths[flat] / lengths[flat].max() * edge), 1)
    bands = shown_bands(image.band_labels, image.dtype)
    values, chosen = resampled(inputs.source, labels, window, size.tolist(), bands)
    if not chosen.any():
        return
    nearest = np.ix_(
        *(
            ((np.arange(n) + 0.5) * of / n).astype(int)
            for n, of in zip(size, extent(window), strict=True)
        )
    )
    pictures, shares = [], {}
    for count in sorted(others):
        cut = replace(labelling, model=model.with_classes(count))
        found = _labelled(cut, window)
        if is_whole:
            found = finished(
                ArraySource(found[None]), cut.model.class_table, min_size, inputs
            ).read(window)[0][0]
        pixels = np.bincount(found.ravel(), minlength=count + 1)[1:]
        shares[count] = (pixels / max(pixels.sum(), 1)).round(4).tolist()
        pictures.append(plane.upright(found[nearest].reshape(size[flat])))

    is_photo = image.n_bands == 3 and image.dtype == np.uint8
    counted = plane.upright(chosen.reshape(size[flat])) > 0
    shown = in_colour(plane.upright(values.reshape(-1, *size[flat])), counted, is_photo)
    part = None if is_whole else math.prod(extent(window)) / math.prod(image.shape)
    facts = {"shares": shares, "chosen": model.n_classes, "part": part}
    text = PngImagePlugin.PngInfo()
    text.add_text("tree", json.dumps(facts | {"aspect": counted.shape[1] / counted.shape[0]}))
    with atomic_file(path.with_suffix(".jpg")) as draft:
        Image.fromarray(shown).save(draft, quality=70)
    with atomic_file(path) as draft:
        row = Image.fromarray(np.hstack(pictures))
        row.putpalette(np.array([MISSING, *class_colours(_MOST_CLASSES)[1:]], np.uint8).tobytes())
        row.save(draft, pnginfo=text, compress_level=3)


def _labelled(labelling: Labelling, window: Window) -> np.ndarray:
    """By the image's own tiles, as the files are."""
    found = np.zeros(extent(window), np.uint8)

    def label(tile: Window) -> None:
        pairs = list(zip(tile, window, strict=True))
        part = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in pairs)
        if min(extent(part)) > 0:
            sides = zip(part, window, strict=True)
            target = tuple(slice(a.start - b.start, a.stop - b.start) for a, b in sides)
            found[target] = labelling.labels(part)

    map_threads(label, labelling.windows)
    return found


def _middle(window: Window, edge: int) -> Window:
    starts = [max((part.start + part.stop - edge) // 2, part.start) for part in window]
    return tuple(slice(at, min(at + edge, p.stop)) for at, p in zip(starts, window, strict=True))

"""A small preview of an image under each count of its model's class tree, for the report."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from entroseg.colours import class_colours
from entroseg.figures.planes import MISSING, in_colour, resampled, shown_bands, shown_plane
from entroseg.io.atomic import atomic_file
from entroseg.io.inputs import OpenedInputs
from entroseg.io.windows import extent
from entroseg.prediction.labelling import Labelling, fit_bias_field
from entroseg.source import ArraySource, Source, Window, whole

_EDGE = 192
_MOST_COUNTS = 12
_SWEEPS = 2


def draw_class_tree(path: Path, inputs: OpenedInputs, labelling: Labelling, labels: Source) -> None:
    """Save a row of label maps as PNG, and beside it as JPEG the image that they are of.

    A large image is thinned. Thinning would change a texture, so then a part is shown instead.
    """
    model, field = labelling.model, labelling.bias_field
    counts = [count for count in model.predictor.counts if 1 < count <= _MOST_COUNTS]
    counts = sorted({*counts, model.n_classes})
    path.unlink(missing_ok=True)
    if len(counts) < 2:
        return
    image, source = inputs.image, inputs.source
    plane = shown_plane(labels, image.depth_axis)
    textured = model.summary()["texture"]
    is_part = textured and max(extent(plane)) > _EDGE
    plane = _middle(plane) if is_part else plane
    size = np.ceil(np.divide(extent(plane), max(max(extent(plane)) / _EDGE, 1))).astype(int)
    values, chosen = resampled(source, labels, plane, size.tolist(), list(range(source.n_bands)))
    flat = [at for at in range(len(plane)) if at != image.depth_axis]
    values, chosen = values.reshape(-1, *size[flat]), chosen.reshape(size[flat])
    if not chosen.any():
        return
    steps = (np.multiply(extent(plane), source.spacing or 1) / size)[flat]
    if not textured:
        source = ArraySource(values, chosen > 0, tuple(steps))
        plane, field = (
            whole(source.shape),
            fit_bias_field(model, labelling.adaptation.source(source)),
        )

    # One palette holds the missing colour, those of the other cuts, and then the legend's.
    own = np.unique(chosen[chosen > 0])
    colours = [MISSING, *class_colours(_MOST_COUNTS)[1:], *model.class_table.palette[own]]
    brief = replace(model, settings=replace(model.settings, max_iterations=_SWEEPS))

    def indexed(count: int) -> np.ndarray:
        if count == model.n_classes:
            cut = (_MOST_COUNTS + 1 + np.searchsorted(own, chosen)).astype(np.uint8)
        else:
            cut = Labelling(
                brief.with_classes(count), source, field, None, labelling.adaptation
            ).labels(plane)
        return cut.reshape(chosen.shape) * (chosen > 0)

    def upright(picture: np.ndarray) -> np.ndarray:
        return picture.swapaxes(0, 1)[::-1] if columns_first else picture

    columns_first = image.geometry.nifti_header is not None
    is_photo = image.n_bands == 3 and image.dtype == np.uint8
    shown = in_colour(values[shown_bands(image.band_labels, image.dtype)], chosen > 0, is_photo)
    shown[chosen == 0] = MISSING
    down, across = (steps * size[flat])[:: -1 if columns_first else 1]
    text = PngImagePlugin.PngInfo()
    facts = {"counts": counts, "chosen": model.n_classes, "part": is_part, "aspect": across / down}
    text.add_text("tree", json.dumps(facts))
    with atomic_file(path.with_suffix(".jpg")) as draft:
        Image.fromarray(upright(shown)).save(draft, quality=75)
    with atomic_file(path) as draft:
        row = Image.fromarray(np.hstack([upright(indexed(count)) for count in counts]))
        row.putpalette(np.array(colours, np.uint8).tobytes())
        row.save(draft, pnginfo=text)


def _middle(plane: Window) -> Window:
    starts = [max((part.start + part.stop - _EDGE) // 2, part.start) for part in plane]
    return tuple(slice(at, min(at + _EDGE, p.stop)) for at, p in zip(starts, plane, strict=True))

"""A stage's image or label map, at the size of the report's panels."""

from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from entroseg.colours import class_colours
from entroseg.figures.planes import MISSING, in_colour, shown_bands
from entroseg.io.read import open_image
from entroseg.source import whole

_LONGEST_EDGE = 480


def image_thumbnail(path: Path) -> bytes:
    bands, counted = _plane(path)
    shown = bands[shown_bands(range(len(bands)), bands.dtype)]
    is_photo = len(bands) == 3 and bands.dtype == np.uint8
    return _saved(Image.fromarray(in_colour(shown.astype(float), counted, is_photo)), "JPEG")


def labels_thumbnail(path: Path) -> bytes:
    (labels,), counted = _plane(path)
    picture = Image.fromarray(np.where(counted, labels, 0).astype(np.uint8))
    colours = class_colours(int(labels.max()))
    colours[0] = MISSING
    picture.putpalette(colours.tobytes())
    return _saved(picture, "PNG")


def _plane(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The bands and the mask of an image, or of a volume's middle slice, thinned to fit."""
    image = open_image(path)
    window, plane = list(whole(image.shape)), list(image.shape)
    if (axis := image.depth_axis) is not None:
        middle = plane.pop(axis) // 2
        window[axis] = slice(middle, middle + 1)
    bands, mask = image.read(tuple(window))
    counted = np.ones(plane, bool) if mask is None else mask.reshape(plane)
    step = -(-max(plane) // _LONGEST_EDGE)
    return bands.reshape(-1, *plane)[:, ::step, ::step], counted[::step, ::step]


def _saved(picture: Image.Image, kind: str) -> bytes:
    picture.save(content := BytesIO(), kind)
    return content.getvalue()

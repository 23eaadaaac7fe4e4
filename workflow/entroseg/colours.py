"""The colour of each label: the same in label files, overviews, figures and reports."""

import re
from colorsys import hsv_to_rgb
from functools import cache

import numpy as np

from entroseg.errors import InputError

# Label 0, outside the mask, then Okabe and Ito's colours, which colour-blind readers tell apart.
_FIRST = ("000000", "0072b2", "e69f00", "009e73", "f0e442", "cc79a7", "56b4e9", "d55e00", "999999")
_GOLDEN_TURN = 0.381966


def class_colours(n_classes: int = 255) -> np.ndarray:
    """Red, green and blue of labels 0 to `n_classes`, as uint8 of shape (n_classes + 1, 3)."""
    return _colours(max(n_classes, 255))[: n_classes + 1].copy()


@cache
def _colours(last: int) -> np.ndarray:
    colours = [list(bytes.fromhex(code)) for code in _FIRST]
    for label in range(len(colours), last + 1):
        shade = hsv_to_rgb(label * _GOLDEN_TURN % 1, (0.8, 0.4)[label % 2], 0.95 - label % 3 * 0.2)
        colours.append([round(255 * part) for part in shade])
    return np.array(colours, np.uint8)


def class_colour(label: int) -> str:
    """A label's colour as `#rrggbb`."""
    return "#" + class_colours(label)[label].tobytes().hex()


def hex_colour(text: str) -> str:
    """From #1A9850, 1a9850, darkgreen, rgb(26, 152, 80) or 26 152 80."""
    from PIL import ImageColor

    spelling = re.sub(r"^(\d+)[ ,;]+(\d+)[ ,;]+(\d+)$", r"rgb(\1,\2,\3)", text)
    spelling = re.sub(r"^([0-9a-fA-F]{6})$", r"#\1", spelling).replace(" ", "")
    try:
        return text and "#" + bytes(ImageColor.getrgb(spelling)[:3]).hex()
    except ValueError:
        raise InputError(f"{text!r} is no colour. Write it as #1a9850 or darkgreen.") from None

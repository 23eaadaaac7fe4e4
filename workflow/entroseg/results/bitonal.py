"""A page in black and white, for OCR."""

from pathlib import Path

import numpy as np
from PIL import Image

from entroseg.io.image_file import ImageFile
from entroseg.io.tables.writer import Columns
from entroseg.results.class_table import class_means
from entroseg.source import Source, whole


def write_bitonal(path: Path, labels: Source, classes: Columns, like: ImageFile) -> None:
    """A class is black if it is nearer to the darkest than to the lightest. The rest is white."""
    greys, white = np.ma.masked_invalid(class_means(classes)).mean(axis=1), np.ones(256, bool)
    white[classes["label"][np.ma.filled(greys < (greys.min() + greys.max()) / 2, False)]] = False
    page = white[labels.read(whole(labels.shape))[0][0]]
    Image.fromarray(page).save(path, dpi=like.geometry.dpi)

"""A page in black and white, for OCR."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from entroseg.io.image_file import ImageFile
from entroseg.source import Source, whole

if TYPE_CHECKING:
    import pandas as pd


def write_bitonal(path: Path, labels: Source, classes: "pd.DataFrame", like: ImageFile) -> None:
    """A class is black if it is nearer to the darkest than to the lightest. The rest is white."""
    greys, white = classes.filter(regex="^mean(_|$)").mean(axis="columns"), np.ones(256, bool)
    white[classes["label"][greys < (greys.min() + greys.max()) / 2]] = False
    page = white[labels.read(whole(labels.shape))[0][0]]
    Image.fromarray(page).save(path, dpi=like.geometry.dpi)

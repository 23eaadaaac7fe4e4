"""Stage 2: a smoothing filter."""

from pathlib import Path

import numpy as np

from entroseg.local.filters import filter_named
from entroseg.steps.request import Inputs
from entroseg.steps.stages.whole_image import whole_image


def filter_image(inputs: Inputs, output: Path, *, name: str, memory: int | None = None) -> None:
    """Each band is filtered alone."""
    smooth = filter_named(name)
    with whole_image(inputs, memory, output) as image:
        image.write_image(output, np.stack([smooth(band, mask=image.mask) for band in image.bands]))

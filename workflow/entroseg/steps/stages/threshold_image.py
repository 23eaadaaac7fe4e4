"""Stage 3: two classes from one grey level."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from entroseg.io.atomic import write_text
from entroseg.local.thresholds import histogram_threshold, threshold
from entroseg.steps.request import Inputs
from entroseg.steps.stages.whole_image import WholeImage, whole_image


def threshold_image(
    inputs: Inputs,
    output: Path,
    *,
    level: float | str = "otsu",
    level_from: Path | None = None,
    table: Path | None = None,
    memory: int | None = None,
) -> float:
    """`level` is a grey level, or the method that finds one on `level_from` or on the image."""
    if isinstance(level, str) and level_from not in (None, inputs.image):
        with whole_image(replace(inputs, image=level_from), memory) as other:
            level = histogram_threshold(_grey(other), level, mask=other.mask)
    with whole_image(inputs, memory, output) as image:
        grey = _grey(image)
        if isinstance(level, str):
            level = histogram_threshold(grey, level, mask=image.mask)
        labels = threshold(grey, level, mask=image.mask)
        image.write_labels(output, labels)
    if table:
        dark, bright = (np.count_nonzero(labels == label) for label in (1, 2))
        write_text(table, f"level,dark_pixels,bright_pixels\n{level:.10g},{dark},{bright}\n")
    return level


def _grey(image: WholeImage) -> np.ndarray:
    return image.bands[0] if len(image.bands) == 1 else image.bands.mean(axis=0, dtype=np.float32)

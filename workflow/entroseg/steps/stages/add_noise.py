"""Stage 1: noise."""

from pathlib import Path

import numpy as np

from entroseg.steps.request import Inputs
from entroseg.steps.stages.whole_image import whole_image
from entroseg.synthesis import degrade


def add_noise(
    inputs: Inputs,
    output: Path,
    *,
    speckle: float | None = None,
    gaussian: float | None = None,
    correlated: float | None = None,
    impulse: float | None = None,
    seed: int = 0,
    memory: int | None = None,
) -> None:
    """Each band gets its own draw. Whole numbers are rounded and clipped, as by a digitiser."""
    random = np.random.default_rng(seed)

    def noisy(band: np.ndarray, counted: np.ndarray) -> np.ndarray:
        limits = (0, 255) if band.dtype == np.uint8 else (counted.min(), counted.max())
        if speckle:
            band = degrade.speckle(band, speckle, random)
        if gaussian:
            band = degrade.gaussian_noise(band, gaussian, random)
        if correlated:
            band = degrade.correlated_noise(band, correlated, seed=random)
        return degrade.impulse_noise(band, impulse, limits, random) if impulse else band

    with whole_image(inputs, memory, output) as image:
        inside = ... if image.mask is None else image.mask
        bands = np.stack([noisy(band, band[inside]) for band in image.bands])
        if (dtype := image.bands.dtype).kind in "iu":
            bands = np.rint(bands).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
        image.write_image(output, bands)

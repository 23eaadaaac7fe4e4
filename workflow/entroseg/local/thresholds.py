"""Two classes from one grey level."""

import numpy as np
from numpy.typing import ArrayLike

from entroseg.errors import InputError
from entroseg.local.levels import N_LEVELS, Levels
from entroseg.source import as_source, whole

METHODS = ("otsu", "isodata", "li", "triangle", "yen")


def threshold(image: ArrayLike, level: float, *, mask: ArrayLike | None = None) -> np.ndarray:
    """uint8 labels of one band: 1 up to `level`, 2 above it, and 0 where masked or not finite."""
    if not np.isfinite(level):
        raise InputError(f"The threshold must be a finite number, not {level!r}.")
    source = as_source(image, mask)
    (band,), valid = source.read(whole(source.shape))
    # A whole number spares integer pixels their conversion to floats.
    labels = (band > (int(np.floor(level)) if band.dtype.kind in "ui" else level)).view(np.uint8)
    labels += 1
    return labels if valid is None else labels * valid


def histogram_threshold(
    image: ArrayLike, method: str = "otsu", *, mask: ArrayLike | None = None
) -> float:
    """A level for `threshold`, chosen from the 256-bin histogram by a method of scikit-image."""
    from skimage import filters

    if method not in METHODS:
        raise InputError(f"`method` must be one of {', '.join(METHODS)}, not {method!r}.")
    source = as_source(image, mask)
    (band,), valid = source.read(whole(source.shape))
    values = band.reshape(-1, band.shape[-1]) if valid is None else band[valid]
    if values.size == 0:
        raise InputError("No pixel counts: each is masked or not finite.")
    levels = Levels.of(values)
    grey = levels.quantise(values).ravel()
    if grey.min() == grey.max():
        return float(values.max())
    last_dark = int(getattr(filters, f"threshold_{method}")(grey))
    if band.dtype.itemsize == 1:
        return levels.low + last_dark
    return levels.low + (levels.high - levels.low) * (last_dark + 1) / N_LEVELS

"""The entropies of Maître, Bloch and Sigelle (1994), in bits."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from entroseg.local.levels import Levels
from entroseg.measure.counts import SiteCounts, bits, count_sites
from entroseg.measure.labels import labelled
from entroseg.source import as_source, whole

if TYPE_CHECKING:
    import pandas as pd


def spatial_entropy(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    ignore_label: float | None = None,
    connectivity: int = 1,
    coding: str = "configuration",
    channel_axis: int | None = None,
) -> "pd.DataFrame":
    """Each class's radiometric, spatial and joint entropy (equations 7, 8 and 4).

    A site counts only if its whole neighbourhood does.

    Parameters
    ----------
    image
        ([Z,] Y, X), with one more axis if it has bands. An 8-bit image keeps its grey levels. Any
        other gets 256 equal bins, between `table.attrs["limits"]`.
    labels
        Whole numbers in the image's spatial shape. 0 is a class like any other.
    mask, ignore_label
        Pixels outside the mask, not finite, or with this label take no part.
    connectivity
        1 for face neighbours, up to the number of axes for corners too.
    coding
        A neighbourhood is the label in each direction ("configuration"), or how many neighbours
        have each label ("counts").
    channel_axis
        The axis of the bands.

    Returns
    -------
    pandas.DataFrame
        By label or, with `channel_axis`, by band and label: the number of sites as `pixels`, and
        the `radiometric`, `spatial` and `joint` entropies in bits.

    Examples
    --------
    >>> import entroseg, numpy as np
    >>> halves = np.repeat([[0, 0, 0, 1, 1, 1]], 4, axis=0)
    >>> entroseg.spatial_entropy(halves, halves).spatial.tolist()
    [1.0, 1.0]
    """
    counts = _count(image, labels, mask, ignore_label, connectivity, coding, channel_axis)
    return counts.table() if channel_axis is None else counts.tables()


def system_entropy(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    ignore_label: float | None = None,
    connectivity: int = 1,
    coding: str = "configuration",
) -> float:
    """The entropy E of grey level, label and neighbourhood together (equation 2), for one band."""
    return _count(image, labels, mask, ignore_label, connectivity, coding, None).system_entropy()


def image_entropy(image: ArrayLike, *, mask: ArrayLike | None = None) -> float:
    """The entropy S of one band's grey levels (equation 1), over every pixel that counts."""
    source = as_source(image, mask)
    (band,), valid = source.read(whole(source.shape))
    grey = Levels.of(band, valid).quantise(band)
    return bits(np.bincount(grey.ravel() if valid is None else grey[valid]))


def _count(
    image: ArrayLike,
    labels: ArrayLike,
    mask: ArrayLike | None,
    ignore_label: float | None,
    connectivity: int,
    coding: str,
    channel_axis: int | None,
) -> SiteCounts:
    source = as_source(image, mask, channel_axis)
    if source.coordinates:
        labels = source.coordinates.arrange(labels, "labels")
    bands, valid = source.read(whole(source.shape))
    values, valid = labelled(labels, source.shape, valid, ignore_label)
    levels = [Levels.of(band, valid) for band in bands]
    return count_sites(bands, values, levels, mask=valid, connectivity=connectivity, coding=coding)

"""The entropies of Maître, Bloch and Sigelle (1994), in bits."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from entroseg.measure.counts import SiteCounts, bits, count_sites
from entroseg.measure.labels import labelled
from entroseg.measure.levels import Levels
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

    `image` is 2-D or 3-D, and `labels` holds any whole numbers; 0 is a class like any other.
    Pixels outside `mask`, not finite, or labelled `ignore_label` take no part. A site counts only
    if its whole neighbourhood does, and the column `pixels` is the number of such sites.

    `connectivity` is 1 for face neighbours, up to the number of axes for corners too. `coding`
    describes a neighbourhood by the label in each direction ("configuration") or by how many
    neighbours have each label ("counts").

    The table is indexed by label, or by band and label if `channel_axis` is given. An 8-bit image
    keeps its grey levels; any other gets 256 equal bins between `table.attrs["limits"]`.

    >>> halves = np.repeat([[0, 0, 0, 1, 1, 1]], 4, axis=0)
    >>> spatial_entropy(halves, halves).spatial.tolist()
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

"""Maître's section 4: what each smoothing filter does to the entropies of the dark class."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from entroseg.local.filters import FILTERS
from entroseg.local.levels import Levels
from entroseg.local.thresholds import histogram_threshold, threshold
from entroseg.measure.entropy import spatial_entropy

CODINGS = ("counts", "configuration")
DARK = 1

# The order and the names of the paper's Table 1.
TITLES = {
    "median3": "median 3x3",
    "median5": "median 5x5",
    "mean": "mean",
    "open_close": "opening-closing",
    "nagao": "Nagao",
}


@dataclass(frozen=True, eq=False)
class FilterStudy:
    level: float
    """The threshold, sigma."""
    labels: dict[str, np.ndarray]
    """The thresholded "original", then each filtered image: 1 is dark, 2 bright and 0 masked."""
    table: pd.DataFrame
    """One row per coding and filter, in bits: `spatial` (zeta), `radiometric_original` (epsilon',
    on the unfiltered greys), `radiometric_filtered` (epsilon'') and their `difference`."""


def compare_filters(
    image: np.ndarray,
    level: float | None = None,
    *,
    mask: np.ndarray | None = None,
    names: Iterable[str] = FILTERS,
) -> FilterStudy:
    """Threshold a 2-D band at `level` (Otsu's if None), before and after each filter."""
    if level is None:
        level = histogram_threshold(image, mask=mask)
    versions = {"original": image}
    for name in names:
        versions[TITLES.get(name, name)] = FILTERS[name](image, mask=mask)
    labels = {name: threshold(version, level, mask=mask) for name, version in versions.items()}
    # The same bins for every version, or their radiometric entropies could not be compared.
    levels = Levels.of(image, labels["original"] > 0)
    greys = {name: levels.quantise(version) for name, version in versions.items()}

    rows = []
    for coding in CODINGS:
        for name in versions:
            before = dark_entropies(greys["original"], labels[name], coding)
            after = np.nan
            if name != "original":
                after = dark_entropies(greys[name], labels[name], coding)["radiometric"]
            rows.append(
                {
                    "coding": coding,
                    "filter": name,
                    "spatial": before["spatial"],
                    "radiometric_original": before["radiometric"],
                    "radiometric_filtered": after,
                    "difference": before["radiometric"] - after,
                }
            )
    return FilterStudy(level, labels, pd.DataFrame(rows))


def dark_entropies(image: np.ndarray, labels: np.ndarray, coding: str) -> pd.Series:
    """The dark class's row of `spatial_entropy`: NaN if a filter left no dark pixel."""
    table = spatial_entropy(image, labels, ignore_label=0, coding=coding)
    return table.reindex([DARK]).iloc[0]

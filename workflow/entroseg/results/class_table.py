"""Entropies and class statistics of an image of any size, added up from tiles."""

import math
import operator
import threading
from collections.abc import Iterable
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from entroseg.errors import InputError
from entroseg.io.image_file import ImageFile
from entroseg.io.inputs import Sample
from entroseg.io.windows import Scratch
from entroseg.legend import Legend
from entroseg.measure.counts import SiteCounts, count_sites
from entroseg.measure.levels import Extremes, Levels
from entroseg.measure.statistics import ClassStatistics
from entroseg.source import Source, Window
from entroseg.steps.request import Inputs
from entroseg.steps.tiling import each_tile, within_budget
from entroseg.tiles import tiles, widened

if TYPE_CHECKING:
    import pandas as pd

_BYTES_PER_PIXEL = 64


def measure_entropy(
    inputs: Inputs,
    labels: Path,
    *,
    ignore_label: int | None = None,
    connectivity: int = 1,
    coding: str = "configuration",
    memory: int | None = None,
) -> "pd.DataFrame":
    """`spatial_entropy` for files. Bands have their names, or their numbers in the file.

    `attrs` holds the `limits` of the grey bins, and `notes` on the reading.
    """
    sample = Sample(inputs, Scratch())
    label_map = sample.open_labels(labels, ignore_label)
    with within_budget(memory, sample.image, None, _BYTES_PER_PIXEL):
        sample.check_not_empty()
        counts = count_by_tiles(sample.source, label_map, connectivity=connectivity, coding=coding)
    if not len(counts.labels):
        raise InputError(f"{labels}: no pixel that counts has a label.")
    table = counts.table()
    if sample.source.n_bands > 1:
        table = counts.tables().rename(dict(enumerate(sample.image.band_labels)), level="band")
    table.attrs |= {"notes": sample.notes()}
    return table


def count_by_tiles(
    image: Source,
    labels: Source,
    *,
    ignore_label: int | None = None,
    connectivity: int = 1,
    coding: str = "configuration",
) -> SiteCounts:
    """The very counts of the whole image. One pass finds the grey bins, and another counts."""
    windows, lock = tiles(image.shape, bands=image.n_bands), threading.Lock()
    tails = [Extremes(math.prod(image.shape)) for _ in range(image.n_bands)]

    def read(window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        (bands, counted), ((values,), labelled) = image.read(window), labels.read(window)
        kept = None if ignore_label is None else values != ignore_label
        masks = [mask for mask in (counted, labelled, kept) if mask is not None and not mask.all()]
        return bands, values, reduce(operator.and_, masks) if masks else None

    def find_limits(window: Window) -> int:
        bands, _, mask = read(window)
        with lock:
            for extremes, band in zip(tails, bands, strict=True):
                extremes.add(band, mask)
        return bands.itemsize

    if find_limits(windows[0]) > 1:  # Bytes are their own levels.
        list(each_tile(find_limits, windows[1:], "Finding grey levels"))
    levels: list[Levels] = [extremes.levels() for extremes in tails]

    def count(window: Window) -> SiteCounts:
        bands, values, mask = read(widened(window, 1, image.shape)[0])
        return count_sites(
            bands, values, levels, mask=mask, connectivity=connectivity, coding=coding
        )

    return _add_in_pairs(each_tile(count, windows, "Counting entropies"))


def _add_in_pairs(parts: Iterable[SiteCounts]) -> SiteCounts:
    """A sum costs as much as its result is large, so equals are added to equals."""
    pending: list[SiteCounts] = []
    for number, part in enumerate(parts, start=1):
        while number % 2 == 0:
            part, number = pending.pop() + part, number // 2
        pending.append(part)
    return reduce(operator.add, reversed(pending))


def class_table(
    sample: Sample, labels: Source, legend: Legend
) -> tuple["pd.DataFrame", SiteCounts]:
    """A row for each label: its size in pixels and real units, statistics and entropies."""
    import pandas as pd

    image, n_classes = sample.image, max(legend.names)

    def describe(window: Window) -> tuple[ClassStatistics, np.ndarray]:
        values = labels.read(window)[0][0]
        statistics = ClassStatistics.of(sample.source.read(window)[0], values, n_classes)
        sizes = image.pixel_sizes(window)
        if not isinstance(sizes, np.ndarray):
            return statistics, statistics.pixels * sizes
        weights = np.broadcast_to(sizes, values.shape).ravel()
        return statistics, np.bincount(values.ravel(), weights, n_classes + 1)[1:]

    statistics, sizes = reduce(
        lambda total, part: (total[0] + part[0], total[1] + part[1]),
        each_tile(describe, tiles(image.shape, bands=image.n_bands), "Measuring classes"),
    )
    counts = count_by_tiles(sample.source, labels, ignore_label=0)

    every_label = range(1, n_classes + 1)
    columns = {
        "label": every_label,
        "name": [legend.names.get(label) for label in every_label],
        "colour": [legend.colour(label) for label in every_label],
        "pixels": statistics.pixels,
        "fraction": statistics.pixels / statistics.pixels.sum(),
    }
    if size := size_column(image):
        columns[size] = sizes
    for band, label in enumerate(image.band_labels):
        of_band = statistics.of_band(band)
        for name, values in counts.entropies(band).items():
            if name != "pixels":
                of_band[name] = np.zeros(n_classes)
                of_band[name][counts.labels - 1] = values
        columns["spatial"] = of_band.pop("spatial")  # It is the same for every band.
        suffix = f"_{label}" if image.n_bands > 1 else ""
        columns |= {name + suffix: values for name, values in of_band.items()}
    table = pd.DataFrame(columns).iloc[np.array(list(legend.names)) - 1].reset_index(drop=True)
    if legend.merges:
        groups = ([str(entry.label) for entry in group] for group in legend.groups.values())
        table.insert(3, "merged", [" ".join(group) if group[1:] else "" for group in groups])
    return table, counts


def size_column(image: ImageFile) -> str | None:
    """Such as `area_m2` or `volume_mm3`, where the spacing is known."""
    ndim = len(image.shape)
    unit = f"_{image.unit}{ndim}" if image.unit else ""
    return ("area" if ndim == 2 else "volume") + unit if image.spacing else None

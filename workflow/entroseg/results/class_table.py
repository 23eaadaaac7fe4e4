"""The table of classes.csv, for an image of any size."""

import re
from functools import reduce

import numpy as np

from entroseg.classes.table import ClassTable
from entroseg.compiled.threads import each_tile
from entroseg.io.image_file import ImageFile
from entroseg.io.inputs import OpenedInputs
from entroseg.io.tables.writer import Columns
from entroseg.measure.counts import SiteCounts
from entroseg.measure.statistics import ClassStatistics
from entroseg.measure.tiled_counts import count_by_tiles
from entroseg.results.fraction_maps import Fractions
from entroseg.source import Source, Window, read_by_band
from entroseg.tiles import light_tiles


def class_table(
    inputs: OpenedInputs, labels: Source, legend: ClassTable
) -> tuple[Columns, SiteCounts]:
    """A row for each label: its size in pixels and real units, statistics and entropies."""
    image, n_classes = inputs.image, max(legend.names)

    def describe(window: Window) -> tuple[ClassStatistics, np.ndarray]:
        values = labels.read(window)[0][0]
        # The estimates that fill the gaps in a band are no measurements.
        pixels, known = read_by_band(inputs.observed, window)
        statistics = ClassStatistics.of(
            pixels, values, n_classes, known if inputs.preparation.completed else None
        )
        sizes = image.pixel_sizes(window)
        if not isinstance(sizes, np.ndarray):
            return statistics, statistics.pixels * sizes
        weights = np.broadcast_to(sizes, values.shape).ravel()
        return statistics, np.bincount(values.ravel(), weights, n_classes + 1)[1:]

    statistics, sizes = reduce(
        lambda total, part: (total[0] + part[0], total[1] + part[1]),
        each_tile(describe, light_tiles(image.shape, image.n_bands), "Measuring classes"),
    )
    counts = count_by_tiles(inputs.source, labels, ignore_label=0)

    columns = {
        "pixels": statistics.pixels,
        "fraction": statistics.pixels / max(statistics.pixels.sum(), 1),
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
    table = _identities(legend)
    return table | {name: values[table["label"] - 1] for name, values in columns.items()}, counts


def _identities(legend: ClassTable) -> Columns:
    table: Columns = {
        "label": np.array(list(legend.names)),
        "name": list(legend.names.values()),
        "colour": list(map(legend.colour, legend.names)),
    }
    if any(row.key not in ("", str(row.label)) for row in legend.rows):
        codes = ["; ".join(row.key for row in group) for group in legend.groups.values()]
        table["code"] = [int(code) if re.fullmatch(r"-?\d+", code) else code for code in codes]
    if legend.merges:
        groups = ([str(entry.label) for entry in group] for group in legend.groups.values())
        table["merged"] = [" ".join(group) if group[1:] else "" for group in groups]
    return table


def class_means(table: Columns) -> np.ndarray:
    """(classes, bands)"""
    return np.column_stack([table[name] for name in table if re.match("mean(_|$)", name)])


def with_partial_sizes(table: Columns, fractions: Fractions, image: ImageFile) -> Columns:
    """With `partial_pixels` and such as `partial_volume_mm3`, each after its counted column."""
    partial = dict(zip(("pixels", size_column(image)), fractions.sizes(image), strict=True))
    widened: Columns = {}
    for name, values in table.items():
        widened |= {name: values} | ({f"partial_{name}": partial[name]} if name in partial else {})
    return widened


def size_column(image: ImageFile) -> str | None:
    """Such as `area_m2` or `volume_mm3`, where the spacing is known."""
    ndim = len(image.shape)
    unit = f"_{image.unit}{ndim}" if image.unit else ""
    return ("area" if ndim == 2 else "volume") + unit if image.spacing else None

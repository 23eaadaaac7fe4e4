"""An image's regions: their minimum size, their table and their polygons."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from entroseg.classes.table import ClassTable
from entroseg.compiled.threads import each_tile
from entroseg.errors import InputError
from entroseg.finishing.regions import PixelSizes, Regions, find_regions
from entroseg.finishing.sieve import sieve
from entroseg.finishing.workspace import Workspace
from entroseg.io.image_file import ImageFile
from entroseg.io.inputs import OpenedInputs
from entroseg.io.tables.writer import csv_text
from entroseg.memory import available_memory
from entroseg.results.class_table import size_column
from entroseg.results.tiled_map import TiledMap
from entroseg.settings import Extras
from entroseg.sizes import Size
from entroseg.source import Derived, Source, Window

_ROWS_AT_ONCE = 20_000


def check_extras(image: ImageFile, extras: Extras) -> None:
    """Refuse before the work what could not be done after it."""
    if extras.min_size is not None:
        _least(image, extras.min_size)
    if extras.polygons and len(image.shape) > 2:
        raise InputError("polygons are flat, and this is a volume. --regions lists its regions.")
    if extras.polygons and image.geometry.on_map and image.geometry.transform is None:
        raise InputError("it is placed by control points, and polygons need a grid. Warp it first.")


def finished(
    labels: Source, legend: ClassTable, min_size: float | str | None, inputs: OpenedInputs
) -> Source:
    """A model's labels with the legend's merges, and then without the small regions."""
    labels = _Merged(labels, legend.lookup) if legend.merges else labels
    if min_size is None:
        return labels
    sieved = TiledMap(labels.shape, inputs.scratch)
    with _workspace(inputs) as space:
        regions, ends = sieve(labels, *_least(inputs.image, min_size), space=space)

        def paint(at: int) -> None:
            sieved[regions.windows[at]] = regions.paint(at, ends)

        list(each_tile(paint, range(len(regions.windows)), "Removing small regions"))
    return sieved


@dataclass(frozen=True, eq=False)
class _Merged(Derived):
    lookup: np.ndarray

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        return self.lookup[self.source.read(window)[0]], None


def write_regions(
    folder: Path, labels: Source, legend: ClassTable, inputs: OpenedInputs, extras: Extras
) -> None:
    image = inputs.image
    with _workspace(inputs) as space:
        regions = find_regions(labels, image.pixel_sizes, space=space)
        if extras.regions:
            _write_table(folder / "regions.csv", regions, legend, image)
        if extras.polygons:
            from entroseg.io.vectors.writer import write_polygons

            colours = np.array([legend.colour(label) for label in range(256)], object)
            kept = ("region", "label", "name", "pixels", size_column(image))

            def fields(rows: np.ndarray) -> dict[str, np.ndarray]:
                columns = _columns(regions, rows, legend, image)
                return {n: columns[n] for n in kept if n} | {"colour": colours[columns["label"]]}

            tiles = ((window, regions.numbers(at)) for at, window in enumerate(regions.windows))
            write_polygons(folder / "regions.gpkg", tiles, fields, image)


def _write_table(path: Path, regions: Regions, legend: ClassTable, image: ImageFile) -> None:
    import pandas as pd

    with path.open("w", encoding="utf-8", newline="") as file:
        for start in range(0, len(regions), _ROWS_AT_ONCE):
            rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(regions)))
            text = csv_text(pd.DataFrame(_columns(regions, rows, legend, image)))
            file.write(text.partition("\n")[2] if start else text)


def _workspace(inputs: OpenedInputs) -> Workspace:
    return Workspace(inputs.memory or available_memory(), inputs.scratch.folder)


def _least(image: ImageFile, min_size: float | str) -> tuple[float, PixelSizes]:
    size = Size.parse(min_size)
    if not size.axes:
        return size.amount, lambda _: 1.0
    return size.in_unit(image.unit if image.spacing else None, len(image.shape)), image.pixel_sizes


def _columns(
    regions: Regions, rows: np.ndarray, legend: ClassTable, image: ImageFile
) -> dict[str, np.ndarray]:
    names = np.full(256, "", object)
    names[list(legend.names)] = list(legend.names.values())
    columns = {
        "region": rows + 1,
        "label": regions.labels[rows].astype(np.int32),
        "name": names[regions.labels[rows]],
        "pixels": regions.pixels[rows],
    }
    centres = regions.sums[rows] / regions.pixels[rows, None]
    if size := size_column(image):
        columns[size] = regions.sizes[rows]
    if (matrix := image.geometry.matrix(image.letters)) is not None:
        world = centres @ matrix[:, :-1].T + matrix[:, -1]
        columns |= dict(zip("xyz", world.T, strict=False))
    axes = [{"Z": "slice", "Y": "row", "X": "column"}[letter] for letter in image.letters]
    for form, values in (
        ("{}", centres),
        ("first_{}", regions.lows[rows]),
        ("last_{}", regions.highs[rows]),
    ):
        columns |= {form.format(axis): along for axis, along in zip(axes, values.T, strict=True)}
    return columns

"""An image's regions: their minimum size, table, map and polygons."""

from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.classes.table import ClassTable, listed
from entroseg.compiled.threads import each_tile
from entroseg.errors import InputError
from entroseg.finishing.properties import Properties, measure_regions
from entroseg.finishing.regions import PixelSizes, Regions, find_regions
from entroseg.finishing.sieve import sieve
from entroseg.finishing.splitting import split
from entroseg.finishing.workspace import Workspace
from entroseg.io.choice import Undecided
from entroseg.io.image_file import ImageFile
from entroseg.io.inputs import OpenedInputs
from entroseg.io.read import open_image
from entroseg.io.tables.writer import csv_text
from entroseg.io.write import Maps, map_name, write_maps
from entroseg.measure.labels import relabelled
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
    if extras.bitonal and len(image.shape) > 2:
        raise InputError("--bitonal makes a page, and this is a volume.")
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
        return relabelled(self.source.read(window)[0], self.lookup), None


def region_files(image: ImageFile, extras: Extras) -> list[str]:
    """The names that `write_regions` may use."""
    listed = ["regions.csv", *{map_name("regions", image, fits) for fits in (True, False)}]
    return listed * extras.lists_regions + ["regions.gpkg"] * extras.polygons


def write_regions(
    folder: Path, labels: Source, legend: ClassTable, inputs: OpenedInputs, extras: Extras
) -> list[dict[str, Any]] | None:
    """With the table, return the count and sizes of each class's regions."""
    image = inputs.image
    if extras.split is not None:
        least, sizes = _least(image, extras.min_size or 0)
        middle = tuple(slice(n // 2, n // 2 + 1) for n in image.shape)
        label, pixels = _label_of(extras.split, legend), least / np.sum(sizes(middle))
        labels = split(labels, label, image.spacing, inputs.scratch.keep, float(pixels))
    with _workspace(inputs) as space:
        regions = find_regions(labels, image.pixel_sizes, space=space)
        numbers, dtype = (
            TiledMap(image.shape, inputs.scratch),
            "<u2" if len(regions) < 2**16 else "<u4",
        )

        def paint(at: int) -> None:
            numbers[regions.windows[at]] = regions.numbers(at).astype(dtype)

        list(each_tile(paint, range(len(regions.windows)), "Numbering regions"))
        if extras.polygons:
            from entroseg.io.vectors.writer import write_polygons

            colours = np.array([legend.colour(label) for label in range(256)], object)
            kept = ("region", "label", "name", "pixels", size_column(image))

            def fields(rows: np.ndarray) -> dict[str, np.ndarray]:
                columns = _columns(regions, rows, legend, image)
                return {n: columns[n] for n in kept if n} | {"colour": colours[columns["label"]]}

            tiles = ((w, numbers.read(w)[0][0].astype(np.int32)) for w in regions.windows)
            write_polygons(folder / "regions.gpkg", tiles, fields, image)
        if not extras.lists_regions:
            return None
        name = map_name("regions", image, fits_png=dtype == "<u2")
        write_maps(folder / name, Maps([numbers], dtype=dtype, numbered=True), image)
        bands = _with_every_band(inputs)
        found = measure_regions(regions, numbers, bands.read_bands, bands.n_bands, space)
        _write_table(folder / "regions.csv", found, legend, image, bands.band_labels)
        return [_sizes(found, label) for label in legend.names]


def _label_of(given: int | str, legend: ClassTable) -> int:
    row = legend.named(given) if isinstance(given, str) else legend.numbered(given)
    if row is None:
        known = listed(f"{label} {name}".strip() for label, name in legend.names.items())
        raise InputError(f"it has no class {given} to split. Its classes are {known}.")
    return int(legend.lookup[row.label])


def _with_every_band(inputs: OpenedInputs) -> ImageFile:
    """The image with the bands that `bands` left out, if those make one image with the others."""
    image, paths = inputs.image, [p for role, p in inputs.paths.items() if role.startswith("image")]
    if not inputs.reading.get("bands"):
        return image
    options = signature(open_image).parameters.keys() - {"bands"}
    reading = {name: value for name, value in inputs.reading.items() if name in options}
    attempts: list[dict[str, Any]] = [{}, {"axes": "C" + image.letters}]
    while attempts:
        try:
            every = open_image(paths, scratch=inputs.scratch, **reading | attempts.pop(0))
        except Undecided as several:
            attempts += [{"bands": several.names}] * (several.kind == "variable")
        except InputError:
            continue
        else:
            if every.shape == image.shape:
                return every if every.n_bands > image.n_bands else image
    image.notes.append("Its other layers are no bands of one image, and regions.csv lacks them.")
    return image


def _write_table(
    path: Path, found: Properties, legend: ClassTable, image: ImageFile, bands: list[int | str]
) -> None:
    regions, unit = found.regions, f"_{image.unit}" if image.spacing and image.unit else ""
    suffixes = [f"_{band}" for band in bands] if bands[1:] else [""]
    with path.open("w", encoding="utf-8", newline="") as file:
        for start in range(0, len(regions) or 1, _ROWS_AT_ONCE):
            rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(regions)))
            lengths, ratios = found.shapes(rows, image.spacing)
            columns = _columns(regions, rows, legend, image) | {"touches_edge": found.at_edge[rows]}
            columns |= {name + unit: values for name, values in lengths.items()} | ratios
            for name, values in (("mean", found.means(rows)), ("sum", found.sums[rows])):
                columns |= {name + end: band for end, band in zip(suffixes, values.T, strict=True)}
            text = csv_text(columns)
            file.write(text.partition("\n")[2] if start else text)


def _sizes(found: Properties, label: int) -> dict[str, Any]:
    """The histogram has two bins for each doubling, the same in every image, so that they add."""
    own = found.regions.labels == label
    sizes = found.regions.sizes[own]
    bins, counts = np.unique(np.floor(2 * np.log2(sizes)).astype(int), return_counts=True)
    measures = {"mean": np.mean, "median": np.median, "minimum": np.min, "maximum": np.max}
    return {
        "label": label,
        "regions": len(sizes),
        "regions_at_edge": found.at_edge[own].sum(),
        **{f"{name}_size": of(sizes) if sizes.size else None for name, of in measures.items()},  # type: ignore[operator]
        "histogram": np.c_[bins, counts],
    }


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

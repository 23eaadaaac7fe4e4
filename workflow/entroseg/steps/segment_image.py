"""One image to its results: fit, label by tiles, assemble.

`segment_image` does all three. The `*_stage` functions do one each, through files, so that a
cluster can share a huge image. Both ways give the same bytes.
"""

import logging
import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

import entroseg  # Its `load_model` imports pydantic only when it is used.
from entroseg.errors import InputError
from entroseg.fitting.fit import fit_model
from entroseg.fitting.labelling import Labelling, check_image, fit_shading
from entroseg.fitting.model import Model
from entroseg.fitting.profile import band_order
from entroseg.fitting.result import merged, uncertainty
from entroseg.fitting.teaching.correcting import corrected
from entroseg.fitting.teaching.training_set import teaching_bytes
from entroseg.io.atomic import atomic_file, atomic_folder
from entroseg.io.result_folder import ResultFolder, result_folder
from entroseg.io.stored import blamed_on, check_length
from entroseg.io.windows import SCRATCH_MEMORY, RawArray, Scratch, extent
from entroseg.settings import Settings
from entroseg.source import Window
from entroseg.steps.class_tree import draw_class_tree
from entroseg.steps.legends import final_legend, name_zones
from entroseg.steps.regions import check_request
from entroseg.steps.request import Extras, Inputs
from entroseg.steps.results import planned_files, write_results
from entroseg.steps.sample import Sample
from entroseg.steps.tiling import TiledMap, corner, each_tile, within_budget
from entroseg.tiles import tiles

Piece = np.ndarray | RawArray
Pieces = dict[tuple[int, ...], dict[str, Piece]]
"""By the corner of each tile, its part of each plane that `_planes` names."""

_FIT_BYTES_PER_PIXEL = 48
_DEFAULTS, _NO_EXTRAS = Settings(), Extras()


def segment_image(
    inputs: Inputs,
    out: str | Path,
    settings: Settings = _DEFAULTS,
    extras: Extras = _NO_EXTRAS,
    *,
    memory: int | None = None,
    tree: Path | None = None,
) -> dict[str, Any]:
    """Write an image's results to the folder `out`, and return its summary.

    `memory`, in bytes, decides how many tiles are worked on at once, and never the results. A saved
    model in `inputs` brings its own settings, but `classes` may pick another of its cuts.
    `tree` is a file for a preview of the class tree.
    """
    sample = Sample(inputs, Scratch(Path(out)))
    with _folder_for(sample, Path(out), extras) as folder:
        _check_disk(sample, folder.path)
        model, shading = _fit(sample, settings, memory)
        windows = tiles(sample.image.shape, model.settings.tile_size, bands=sample.image.max_bands)
        with _budget(sample, model, memory):
            pieces = _label(
                sample, model, shading, windows, extras, lambda _, plane: sample.scratch.keep(plane)
            )
            return _assemble(folder, sample, model, shading, pieces, extras, tree)


def fit_batch(
    inputs: Sequence[Inputs], path: str | Path, settings: Settings, *, memory: int | None = None
) -> None:
    """Fit one model across several images, so that a label means the same in all, and save it."""
    with atomic_file(path) as partial:
        scratch = Scratch(partial.parent)
        samples, band_names = _with_common_bands([Sample(each, scratch) for each in inputs])
        largest = max(samples, key=lambda sample: np.prod(sample.image.shape))
        with within_budget(memory, largest.image, None, _fit_bytes(samples, settings)):
            widest = max(samples, key=lambda sample: sample.image.n_bands)
            for sample in samples:
                _match_bands(sample, widest.image.n_bands, widest.inputs.title)
            names = name_zones(samples)
            zones = [sample.zones for sample in samples]
            sources = [sample.source for sample in samples]
            model = fit_model(sources, settings, zones).with_band_names(band_names)
            replace(model, legend=final_legend(model, names)).save(partial)


def fit_stage(
    inputs: Inputs, folder: str | Path, settings: Settings, *, memory: int | None = None
) -> None:
    """Save the image's model and its shading in `folder`."""
    with atomic_folder(folder) as partial:
        model, shading = _fit(Sample(inputs, Scratch(partial.parent)), settings, memory)
        model.save(partial / "model.json")
        if shading is not None:
            np.save(partial / "shading.npy", shading)


def label_stage(
    inputs: Inputs,
    fitted: str | Path,
    folder: str | Path,
    part: int,
    parts: int,
    extras: Extras = _NO_EXTRAS,
    *,
    memory: int | None = None,
) -> None:
    """Label run `part` of the tiles, out of `parts` equal runs, and save those in `folder`."""
    with atomic_folder(folder) as partial:
        sample, model, shading = _resume(inputs, Path(fitted), partial.parent)

        def save(name: str, plane: np.ndarray) -> Piece:
            (partial / name).write_bytes(np.ascontiguousarray(plane).data)
            return RawArray(partial / name, 0, plane.shape, plane.dtype)

        with _budget(sample, model, memory):
            _label(sample, model, shading, _run(sample, model, part, parts), extras, save)


def assemble_stage(
    inputs: Inputs,
    fitted: str | Path,
    part_folders: Sequence[str | Path],
    out: str | Path,
    extras: Extras = _NO_EXTRAS,
    *,
    memory: int | None = None,
    tree: Path | None = None,
) -> dict[str, Any]:
    """Write the results from the folders of `label_stage`, in the order of their parts."""
    sample, model, shading = _resume(inputs, Path(fitted), Path(out))
    pieces: Pieces = {}
    for part, folder in enumerate(part_folders):
        for window in _run(sample, model, part, len(part_folders)):
            pieces[corner(window)] = {}
            for name in _planes(model, extras):
                path = Path(folder) / _piece_name(window, name)
                dtype = np.dtype(np.uint8 if name == "labels" else np.float32)
                piece = pieces[corner(window)][name] = RawArray(path, 0, extent(window), dtype)
                with blamed_on(path):
                    check_length(path, piece.end)
    with _folder_for(sample, Path(out), extras) as results, _budget(sample, model, memory):
        return _assemble(results, sample, model, shading, pieces, extras, tree)


@contextmanager
def _folder_for(sample: Sample, out: Path, extras: Extras) -> Iterator[ResultFolder]:
    with result_folder(out, sample.files) as folder:
        folder.check(planned_files(sample, extras))
        with _naming(sample):
            check_request(sample.image, extras)
            yield folder


def _check_disk(sample: Sample, out: Path) -> None:
    """The labels wait on disk for their file, and so do the pixels of a compressed image."""
    image = sample.image
    decoded = image.max_bands * image.stored.dtype.itemsize if image.stored.block_bytes else 0
    needed, free = math.prod(image.shape) * (1 + decoded), shutil.disk_usage(out).free
    if needed > free + SCRATCH_MEMORY:
        raise InputError(
            f"{out}: the work on {image.path} needs {needed >> 20:,} MiB of disk, "
            f"and {free >> 20:,} are free."
        )


@contextmanager
def _naming(sample: Sample) -> Iterator[None]:
    """The numerical code knows no file, so its refusals get the image's name here."""
    try:
        yield
    except InputError as error:
        paths = [sample.scratch.folder, sample.image.path, *sample.inputs.files.values()]
        if str(error).startswith(tuple(map(str, paths))):
            raise
        raise InputError(f"{sample.inputs.title}: {sample.with_zone_names(str(error))}") from None


def _fit(sample: Sample, settings: Settings, memory: int | None) -> tuple[Model, np.ndarray | None]:
    with within_budget(memory, sample.image, None, _fit_bytes([sample], settings)), _naming(sample):
        sample.check_not_empty()
        if sample.inputs.model:
            return _from_saved(sample, sample.inputs.model, settings, memory)
        names = name_zones([sample])
        if len(tiles(sample.image.shape, bands=sample.image.max_bands)) > 16:
            logging.getLogger("entroseg").info("Fitting the classes.")
        model = fit_model([sample.source], settings, [sample.zones])
        model = model.with_band_names(sample.image.band_names)
        model = replace(model, legend=final_legend(model, names, sample))
        return model, fit_shading(model, sample.source)


def _from_saved(
    sample: Sample, path: Path, settings: Settings, memory: int | None
) -> tuple[Model, np.ndarray | None]:
    model = entroseg.load_model(path)
    _match_bands(sample, model.n_bands, f"the model {path}")
    model = model.for_bands(sample.image.band_names, _by_number(sample))
    if settings.classes not in ("auto", model.settings.classes):
        model = model.with_classes(settings.classes)
    check_image(model, sample.source)
    shading = fit_shading(model, sample.source)
    if sample.zones:  # They may use the names and merges of the legend that comes with them.
        edits = [edit for edit in sample.edits if edit.label in model.labels]
        model = replace(model, legend=model.full_legend.edited(edits))
    names = name_zones([sample], model)
    if sample.zones:
        with _budget(sample, model, memory):
            model = corrected(model, sample.source, sample.zones, shading)
    return replace(model, legend=final_legend(model, names, sample)), shading


def _fit_bytes(samples: Sequence[Sample], settings: Settings) -> int:
    taught = any(sample.zones for sample in samples)
    return teaching_bytes(samples[0].source, settings) if taught else _FIT_BYTES_PER_PIXEL


def _by_number(sample: Sample) -> bool:
    return any(isinstance(band, int) for band in sample.inputs.bands or ())


def _with_common_bands(samples: list[Sample]) -> tuple[list[Sample], tuple[str, ...] | None]:
    """The band names that most samples have, and those that can have them, in that order.

    The others are refused when the model is applied. Names that few share say nothing.
    """
    named = [names for sample in samples if (names := sample.image.band_names)]
    common = max(named[:50], key=lambda a: sum(bool(band_order(a, b)) for b in named), default=None)
    if not common or 2 * sum(bool(band_order(common, names)) for names in named) <= len(named):
        return samples, None
    usable = []
    for sample in samples:
        names = sample.image.band_names or common
        order = band_order(common, names)
        if order and order != sorted(order):
            picked = tuple(names[order.index(band)] for band in range(len(order)))
            usable.append(Sample(replace(sample.inputs, bands=picked), sample.scratch))
        elif order or _by_number(sample):
            usable.append(sample)
    return usable, common


def _resume(inputs: Inputs, fitted: Path, scratch: Path) -> tuple[Sample, Model, np.ndarray | None]:
    sample, model = Sample(inputs, Scratch(scratch)), entroseg.load_model(fitted / "model.json")
    _match_bands(sample, model.n_bands, "the fitted model")
    name_zones([sample], model)
    shading = fitted / "shading.npy"
    return sample, model, np.load(shading) if shading.exists() else None


def _match_bands(sample: Sample, n_bands: int, other: str) -> None:
    image = sample.image
    if n_bands == image.max_bands:
        image.keep_all_bands()
    if image.n_bands != n_bands:
        raise InputError(
            f"{image.path}: it has {image.n_bands} band{'s' * (image.n_bands > 1)}, "
            f"but {other} has {n_bands}."
        )


def _budget(sample: Sample, model: Model, memory: int | None) -> Any:
    per_pixel = model.bytes_per_pixel + 8 * model.n_classes
    return within_budget(memory, sample.image, model.settings.tile_size, per_pixel)


def _run(sample: Sample, model: Model, part: int, parts: int) -> list[Window]:
    windows = tiles(sample.image.shape, model.settings.tile_size, bands=sample.image.max_bands)
    return windows[len(windows) * part // parts : len(windows) * (part + 1) // parts]


def _planes(model: Model, extras: Extras) -> list[str]:
    memberships = [f"memberships-{label}" for label in model.full_legend.names]
    return ["labels", *memberships * extras.memberships, *["uncertainty"] * extras.uncertainty]


def _piece_name(window: Window, plane: str) -> str:
    return "-".join([plane, *map(str, corner(window))]) + ".raw"


def _label(
    sample: Sample,
    model: Model,
    shading: np.ndarray | None,
    windows: Sequence[Window],
    extras: Extras,
    keep: Callable[[str, np.ndarray], Piece],
) -> Pieces:
    """Label tiles, and hand each plane of each to `keep` at once."""
    soft, legend = extras.memberships or extras.uncertainty, model.full_legend

    def label(window: Window) -> dict[str, Piece]:
        labels, memberships = Labelling(
            model, sample.source, window, shading, sample.trained
        ).solve(soft)
        labels = legend.lookup[labels] if legend.merges else labels
        memberships = None if memberships is None else merged(memberships, model)
        floats = []
        if memberships is not None and extras.memberships:
            floats += list(memberships)
        if memberships is not None and extras.uncertainty:
            floats.append(uncertainty(memberships))
        planes = chain([labels], (np.where(labels, plane, np.float32("nan")) for plane in floats))
        named = zip(_planes(model, extras), planes, strict=True)
        return {name: keep(_piece_name(window, name), plane) for name, plane in named}

    return dict(zip(map(corner, windows), each_tile(label, windows, "Labelling"), strict=True))


def _assemble(
    folder: ResultFolder,
    sample: Sample,
    model: Model,
    shading: np.ndarray | None,
    pieces: Pieces,
    extras: Extras,
    tree: Path | None,
) -> dict[str, Any]:
    maps: dict[str, list[TiledMap]] = {}
    for name in _planes(model, extras):
        plane = TiledMap(sample.image.shape, {at: tile[name] for at, tile in pieces.items()})
        maps.setdefault(name.partition("-")[0], []).append(plane)
    summary = write_results(folder.staging, sample, model, shading, maps, extras)
    if tree:
        draw_class_tree(tree, sample, model, shading, maps["labels"][0])
    folder.publish(summary)
    return summary

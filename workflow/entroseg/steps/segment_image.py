"""One image to its results: fit, label by tiles, assemble."""

import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.batch.class_tree import draw_class_tree
from entroseg.errors import InputError
from entroseg.fitting.image_model import labelling_budget, model_of, naming
from entroseg.fitting.model import Model
from entroseg.fitting.segmentation import merged, uncertainty
from entroseg.io.inputs import Sample
from entroseg.io.result_folder import ResultFolder, result_folder
from entroseg.io.windows import SCRATCH_MEMORY, RawArray, Scratch
from entroseg.prediction.labelling import Labelling
from entroseg.results.files import planned_files, write_results
from entroseg.results.regions import check_request
from entroseg.settings import Settings
from entroseg.source import Window
from entroseg.steps.request import Extras, Inputs
from entroseg.steps.tiling import TiledMap, corner, each_tile
from entroseg.tiles import tiles

Piece = np.ndarray | RawArray
Pieces = dict[tuple[int, ...], dict[str, Piece]]
"""By the corner of each tile, its part of each plane that `plane_names` names."""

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
    with folder_for(sample, Path(out), extras) as folder:
        _check_disk(sample, folder.path)
        model, shading = model_of(sample, settings, memory)
        windows = tiles(sample.image.shape, model.settings.tile_size, bands=sample.image.max_bands)
        with labelling_budget(sample, model, memory):
            pieces = label_windows(
                sample, model, shading, windows, extras, lambda _, plane: sample.scratch.keep(plane)
            )
            return assemble(folder, sample, model, shading, pieces, extras, tree)


@contextmanager
def folder_for(sample: Sample, out: Path, extras: Extras) -> Iterator[ResultFolder]:
    with result_folder(out, sample.files) as folder:
        folder.check(planned_files(sample, extras))
        with naming(sample):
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


def plane_names(model: Model, extras: Extras) -> list[str]:
    memberships = [f"memberships-{label}" for label in model.full_legend.names]
    return ["labels", *memberships * extras.memberships, *["uncertainty"] * extras.uncertainty]


def piece_name(window: Window, plane: str) -> str:
    return "-".join([plane, *map(str, corner(window))]) + ".raw"


def label_windows(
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
        named = zip(plane_names(model, extras), planes, strict=True)
        return {name: keep(piece_name(window, name), plane) for name, plane in named}

    return dict(zip(map(corner, windows), each_tile(label, windows, "Labelling"), strict=True))


def assemble(
    folder: ResultFolder,
    sample: Sample,
    model: Model,
    shading: np.ndarray | None,
    pieces: Pieces,
    extras: Extras,
    tree: Path | None,
) -> dict[str, Any]:
    maps: dict[str, list[TiledMap]] = {}
    for name in plane_names(model, extras):
        plane = TiledMap(sample.image.shape, {at: tile[name] for at, tile in pieces.items()})
        maps.setdefault(name.partition("-")[0], []).append(plane)
    summary = write_results(folder.staging, sample, model, shading, maps, extras)
    if tree:
        draw_class_tree(tree, sample, model, shading, maps["labels"][0])
    folder.publish(summary)
    return summary

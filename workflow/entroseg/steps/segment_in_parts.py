"""The three stages of `segment_image` apart, through files, so that jobs can share a huge image.

Both ways give the same bytes.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import entroseg  # Its `load_model` imports pydantic only when it is used.
from entroseg.fitting.image_model import labelling_budget, match_bands, model_of
from entroseg.fitting.legends import name_zones
from entroseg.fitting.model import Model
from entroseg.io.atomic import atomic_folder
from entroseg.io.inputs import Sample
from entroseg.io.stored import blamed_on, check_length
from entroseg.io.windows import RawArray, Scratch, extent
from entroseg.settings import Settings
from entroseg.source import Window
from entroseg.steps.request import Extras, Inputs
from entroseg.steps.segment_image import (
    Piece,
    Pieces,
    assemble,
    folder_for,
    label_windows,
    piece_name,
    plane_names,
)
from entroseg.steps.tiling import corner
from entroseg.tiles import tiles

_NO_EXTRAS = Extras()


def fit_stage(
    inputs: Inputs, folder: str | Path, settings: Settings, *, memory: int | None = None
) -> None:
    """Save the image's model and its shading in `folder`."""
    with atomic_folder(folder) as partial:
        model, shading = model_of(Sample(inputs, Scratch(partial.parent)), settings, memory)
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

        with labelling_budget(sample, model, memory):
            label_windows(sample, model, shading, _run(sample, model, part, parts), extras, save)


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
            for name in plane_names(model, extras):
                path = Path(folder) / piece_name(window, name)
                dtype = np.dtype(np.uint8 if name == "labels" else np.float32)
                piece = pieces[corner(window)][name] = RawArray(path, 0, extent(window), dtype)
                with blamed_on(path):
                    check_length(path, piece.end)
    with folder_for(sample, Path(out), extras) as results, labelling_budget(sample, model, memory):
        return assemble(results, sample, model, shading, pieces, extras, tree)


def _resume(inputs: Inputs, fitted: Path, scratch: Path) -> tuple[Sample, Model, np.ndarray | None]:
    sample, model = Sample(inputs, Scratch(scratch)), entroseg.load_model(fitted / "model.json")
    match_bands(sample, model.n_bands, "the fitted model")
    name_zones([sample], model)
    shading = fitted / "shading.npy"
    return sample, model, np.load(shading) if shading.exists() else None


def _run(sample: Sample, model: Model, part: int, parts: int) -> list[Window]:
    windows = tiles(sample.image.shape, model.settings.tile_size, bands=sample.image.max_bands)
    return windows[len(windows) * part // parts : len(windows) * (part + 1) // parts]

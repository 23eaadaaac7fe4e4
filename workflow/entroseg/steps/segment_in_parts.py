"""`segment_image` in three stages, through files, so that jobs can share a huge image.

Both ways give the same bytes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.figures.thumbnails import Preview
from entroseg.fitting.applying import adapted
from entroseg.io.atomic import atomic_folder
from entroseg.io.inputs import OpenedInputs
from entroseg.io.stored import blamed_on, check_length
from entroseg.io.windows import RawArray, Scratch, extent
from entroseg.prediction.bias_correction import BiasField
from entroseg.prediction.labelling import Labelling
from entroseg.prediction.storage import read_model, to_json
from entroseg.prediction.tile_loop import label_tiles
from entroseg.prediction.trace import Trace
from entroseg.results.files import held_folder, plane_counts, write_result
from entroseg.results.tiled_map import TiledMap
from entroseg.sampling.blocks import overview_stride
from entroseg.settings import Extras, Settings
from entroseg.source import Window
from entroseg.steps.budget import labelling_budget
from entroseg.steps.opening import open_inputs
from entroseg.steps.request import NO_EXTRAS, Inputs
from entroseg.steps.segment_opened import prepare
from entroseg.tiles import corner


@dataclass(frozen=True)
class _PlaneFiles:
    """One band of a map, with a raw file for each tile."""

    folder: Path
    name: str
    band: int

    def __setitem__(self, window: Window, values: np.ndarray) -> None:
        self._path(window).write_bytes(np.ascontiguousarray(values).data)

    def __getitem__(self, window: Window) -> RawArray:
        dtype = np.dtype(np.uint8 if self.name == "labels" else np.float32)
        piece = RawArray(path := self._path(window), 0, extent(window), dtype)
        with blamed_on(path):
            check_length(path, piece.end)
        return piece

    def _path(self, window: Window) -> Path:
        return self.folder / ("-".join(map(str, [self.name, self.band, *corner(window)])) + ".raw")


def fit_stage(
    inputs: Inputs, folder: str | Path, settings: Settings, *, memory: int | None = None
) -> None:
    """Save the image's model and its bias field in `folder`."""
    with atomic_folder(folder) as partial:
        opened = open_inputs(inputs, Scratch(partial.parent))
        with opened.named_in_errors():
            labelling = prepare(opened, settings, memory)
        (partial / "model.json").write_text(to_json(labelling.model))
        if field := labelling.bias_field:
            np.savez(partial / "bias_field.npz", cells=field.cells, mirrors=field.mirrors)


def label_stage(
    inputs: Inputs,
    fitted: str | Path,
    folder: str | Path,
    part: int,
    parts: int,
    extras: Extras = NO_EXTRAS,
    *,
    memory: int | None = None,
) -> None:
    """Label run `part` of the tiles, out of `parts` equal runs, and save those in `folder`."""
    with atomic_folder(folder) as partial:
        opened, labelling = _resume(inputs, Path(fitted), partial.parent)
        counts = plane_counts(labelling.model, extras).items()
        maps = {name: [_PlaneFiles(partial, name, b) for b in range(n)] for name, n in counts}
        with labelling_budget(memory, opened.image, labelling.model):
            label_tiles(labelling, maps, _run(labelling, part, parts))


def assemble_stage(
    inputs: Inputs,
    fitted: str | Path,
    part_folders: Sequence[str | Path],
    out: str | Path,
    extras: Extras = NO_EXTRAS,
    *,
    memory: int | None = None,
    preview: Preview | None = None,
) -> dict[str, Any]:
    """Write the results from the folders of `label_stage`, in the order of their parts."""
    opened, labelling = _resume(inputs, Path(fitted), Path(out))
    opened.memory = memory

    def plane(name: str, band: int) -> TiledMap:
        tiled = TiledMap(opened.image.shape, opened.scratch)
        for part, folder in enumerate(part_folders):
            files, run = (
                _PlaneFiles(Path(folder), name, band),
                _run(labelling, part, len(part_folders)),
            )
            tiled.pieces |= {corner(window): files[window] for window in run}
        return tiled

    counts = plane_counts(labelling.model, extras).items()
    maps = {name: [plane(name, band) for band in range(count)] for name, count in counts}
    budget = labelling_budget(memory, opened.image, labelling.model)
    with held_folder(Path(out), opened, extras) as held, budget:
        return write_result(held, opened, labelling, extras, maps, Trace(labelling), preview)


def _resume(given: Inputs, fitted: Path, scratch: Path) -> tuple[OpenedInputs, Labelling]:
    scratch.mkdir(parents=True, exist_ok=True)
    inputs, model = open_inputs(given, Scratch(scratch)), read_model(fitted / "model.json")
    inputs.match_bands(model.n_bands, "the fitted model")
    inputs.use_classes(model.class_table)
    inputs.load(model.settings, model, in_memory=False)
    field = None
    if model.shading:
        with np.load(fitted / "bias_field.npz") as saved:
            stride, mirrors = overview_stride(inputs.image.shape), tuple(saved["mirrors"].tolist())
            field = BiasField(model.shading.kind, saved["cells"], stride, mirrors)
    return inputs, Labelling(model, inputs.source, field, inputs.trained, adapted(model, inputs)[0])


def _run(labelling: Labelling, part: int, parts: int) -> list[Window]:
    windows = labelling.windows
    return windows[len(windows) * part // parts : len(windows) * (part + 1) // parts]

"""From an image under a model to its folder of maps, tables, pictures and summary."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.compiled.threads import alongside
from entroseg.errors import InputError
from entroseg.figures.search import draw_search
from entroseg.figures.thumbnails import Preview, write_thumbnails
from entroseg.io.atomic import write_text
from entroseg.io.inputs import OpenedInputs
from entroseg.io.result_folder import ResultFolder, result_folder
from entroseg.io.tables.writer import plain, write_csv
from entroseg.io.windows import SCRATCH_MEMORY
from entroseg.io.write import Maps, map_name, write_maps
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.labelling import Labelling
from entroseg.prediction.storage import to_json
from entroseg.prediction.tile_loop import label_tiles
from entroseg.prediction.trace import Trace
from entroseg.results.bias_maps import BiasMap
from entroseg.results.bitonal import write_bitonal
from entroseg.results.class_table import class_table, with_partial_sizes
from entroseg.results.fraction_maps import Fractions
from entroseg.results.model_fit import model_fit, warnings_of
from entroseg.results.pictures import overview_of
from entroseg.results.regions import check_extras, finished, region_files, write_regions
from entroseg.results.scoring import write_scores
from entroseg.results.summary import summarise
from entroseg.results.tiled_map import TiledMap
from entroseg.results.tree_preview import draw_class_tree
from entroseg.settings import Extras
from entroseg.source import Derived, Source, Window

_STUDY_FILES = {
    "filters": ["filters.csv", "filters.png"],
    "schedules": ["schedules.csv", "schedule_curves.csv", "schedules.png"],
}


@contextmanager
def held_folder(out: Path, inputs: OpenedInputs, extras: Extras) -> Iterator[ResultFolder]:
    """Lock the folder. Refuse before the work what could not be written after it."""
    with result_folder(out, inputs.files.existing()) as folder:
        folder.check(_planned_files(inputs, extras))
        with inputs.named_in_errors():
            check_extras(inputs.image, extras)
            _check_disk(inputs, out)
            yield folder


def plane_counts(model: Fitted, extras: Extras) -> dict[str, int]:
    """The maps that the labelling makes, and the number of bands of each."""
    memberships = len(model.class_table.groups) * extras.memberships
    counts = {"labels": 1, "memberships": memberships, "uncertainty": int(extras.uncertainty)}
    return {name: count for name, count in counts.items() if count}


def write_result(
    held: ResultFolder,
    inputs: OpenedInputs,
    labelling: Labelling,
    extras: Extras,
    known: Mapping[str, Sequence[Source]],
    trace: Trace,
    preview: Preview | None = None,
) -> dict[str, Any]:
    """Label the image, unless its maps are `known`, publish its files, and return the summary."""
    folder, model, image = held.staging, labelling.model, inputs.image
    missing = {
        name: [TiledMap(image.shape, inputs.scratch) for _ in range(count)]
        for name, count in plane_counts(model, extras).items()
        if name not in known
    }
    if missing:
        label_tiles(labelling, missing, trace=trace)
    maps: dict[str, Sequence[Source]] = {**known, **missing}
    legend = model.class_table
    fit = model_fit(labelling, lambda: maps["labels"][0])
    fractions = Fractions(labelling, maps["labels"][0]) if extras.fractions else None
    maps |= {"fractions": fractions.planes(inputs.scratch)} if fractions else {}
    labels = finished(maps.pop("labels")[0], legend, extras.min_size, inputs)
    maps = {name: [_WhereLabelled(p, labels) for p in planes] for name, planes in maps.items()}
    # The tables mostly wait for the interpreter's lock, and the compression does without it.
    path = folder / map_name("labels", image)
    with alongside(lambda: write_maps(path, Maps([labels], legend), image)):
        classes, counts = class_table(inputs, labels, legend)
    scores, doubts = None, list[str]()
    if inputs.truth and classes["pixels"].any():
        scores, doubts = write_scores(folder, inputs, labels, legend, classes)
    warnings = [*warnings_of(model, fit, inputs), *doubts]
    if extras.bias_field:
        for name, corrected in (("bias_field", False), ("corrected", True)):
            maps[name] = [BiasMap(labelling, b, corrected) for b in range(image.n_bands)]
        if labelling.bias_field is None:
            warnings.append("The model has no bias field, so it is flat. --shading on fits one.")
    for name, planes in maps.items():
        names = image.band_names if name in ("bias_field", "corrected") else None
        write_maps(folder / map_name(name, image), Maps(planes, names=names), image)
    regions = None
    if extras.lists_regions or extras.polygons:
        regions = write_regions(folder, labels, legend, inputs, extras)
    classes = with_partial_sizes(classes, fractions, image) if fractions else classes
    if extras.bitonal:
        write_bitonal(folder / "bitonal.png", labels, classes, image)
    write_csv(classes, folder / "classes.csv")
    write_csv(trace.columns(), folder / "trace.csv")
    write_text(folder / "model.json", to_json(model))
    overview = overview_of(inputs, labels, legend, classes)
    (folder / "overview.png").write_bytes(overview.png())
    if extras.search_figure:
        draw_search(folder / "search.png", model.summary())
    if preview:
        write_thumbnails(overview, *preview.thumbnails)
        draw_class_tree(preview, inputs, labelling, labels, extras.min_size)
    studies = None
    if extras.studies:
        from entroseg.results.studies import run_studies

        studies = run_studies(extras.studies, inputs, labels, model.settings.seed, folder)
    found = {"settled_at": trace.settled_at, "warnings": warnings, "min_size": extras.min_size}
    tables = {"truth": scores, "regions": regions, "studies": studies}
    suited = fit._asdict() | {"adaptation": labelling.adaptation.summary()}
    summary = plain(summarise(inputs, model, classes, counts, **suited | found, **tables))
    held.publish(summary)
    return summary


def _planned_files(inputs: OpenedInputs, extras: Extras) -> list[str]:
    maps = ["labels", *["memberships"] * extras.memberships, *["uncertainty"] * extras.uncertainty]
    maps += ["bias_field", "corrected"] * extras.bias_field + ["fractions"] * extras.fractions
    return [
        *(map_name(name, inputs.image) for name in maps),
        *("classes.csv", "trace.csv", "model.json", "overview.png"),
        *["labels.txt"] * (inputs.image.geometry.kind == "medical"),
        *["confusion.csv", "accuracy.csv"] * (inputs.truth is not None),
        *["areas.csv"] * bool(inputs.truth_shapes and inputs.truth_shapes.are_points),
        *region_files(inputs.image, extras),
        *["bitonal.png"] * extras.bitonal,
        *["search.png"] * extras.search_figure,
        *(name for study in extras.studies for name in _STUDY_FILES[study]),
    ]


def _check_disk(inputs: OpenedInputs, out: Path) -> None:
    image = inputs.image
    needed, free = image.scratch_bytes, shutil.disk_usage(out).free
    if needed > free + SCRATCH_MEMORY:
        raise InputError(
            f"{out}: the work on {image.path} needs {needed >> 20:,} MiB of disk, "
            f"and {free >> 20:,} are free."
        )


@dataclass(frozen=True, eq=False)
class _WhereLabelled(Derived):
    """A map of floats, with NaN where there is no label."""

    labels: Source

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        labelled, values = self.labels.read(window)[0], self.source.read(window)[0]
        return np.where(labelled, values, np.float32("nan")), None

"""From an image's labelled tiles to its files: maps, tables, pictures and the summary."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from entroseg import __version__
from entroseg.compiled.threads import map_threads
from entroseg.figures.overview import draw_overview
from entroseg.io.inputs import Sample
from entroseg.io.result_folder import FORMAT
from entroseg.io.tables.writer import plain, write_csv
from entroseg.io.write import map_name, write_map
from entroseg.legend import Legend
from entroseg.measure.counts import SiteCounts
from entroseg.prediction.trace import trace
from entroseg.results.bias_maps import BiasMap
from entroseg.results.class_table import class_table
from entroseg.results.regions import with_min_size, write_regions
from entroseg.results.scoring import write_scores
from entroseg.source import Source
from entroseg.steps.request import Extras

if TYPE_CHECKING:
    import pandas as pd

VERSION = 1
_STUDY_FILES = {
    "filters": ["filters.csv", "filters.png"],
    "schedules": ["schedules.csv", "schedule_curves.csv", "schedules.png"],
}
_LIBRARIES = (
    *("imagecodecs", "nibabel", "numba", "numpy", "opencv-python-headless", "pillow"),
    *("pydicom", "pyproj", "rasterio", "scipy", "tifffile"),
)


def planned_files(sample: Sample, extras: Extras) -> list[str]:
    """So that a file in the way is refused before the work, and not after it."""
    maps = ["labels", *["memberships"] * extras.memberships, *["uncertainty"] * extras.uncertainty]
    maps += ["bias_field", "corrected"] * extras.bias_field
    return [
        *(map_name(name, sample.image) for name in maps),
        *("classes.csv", "trace.csv", "model.json", "overview.png"),
        *["labels.txt"] * (sample.image.geometry.kind == "medical"),
        *["confusion.csv", "accuracy.csv"] * (sample.truth is not None),
        *["regions.csv"] * extras.regions,
        *["regions.gpkg"] * extras.polygons,
        *["search.png"] * extras.search_figure,
        *(name for study in extras.studies for name in _STUDY_FILES[study]),
    ]


def write_results(
    folder: Path,
    sample: Sample,
    model: Any,
    shading: np.ndarray | None,
    maps: Mapping[str, Sequence[Source]],
    extras: Extras,
) -> dict[str, Any]:
    """Write all files but the summary, and return that.

    `model` is a `Model`, whose module imports this one to save a result in memory.
    """
    image, labels, legend = sample.image, maps["labels"][0], model.full_legend
    if extras.min_size is not None:
        labels = with_min_size(labels, extras.min_size, image, sample.scratch)
    scores, doubts = write_scores(folder, sample, labels, model) if sample.truth else (None, [])
    maps, warnings = (
        {**maps, "labels": [labels]},
        [*map(sample.with_zone_names, model.warnings), *doubts],
    )
    if extras.bias_field:
        for name, corrected in (("bias_field", False), ("corrected", True)):
            bands = range(image.n_bands)
            maps[name] = [BiasMap(sample.source, model, shading, b, corrected) for b in bands]
        if shading is None:
            warnings.append("The model has no bias field, so it is flat. --shading on fits one.")
    for name, planes in maps.items():
        write_map(folder, name, planes, image, legend)
    if extras.regions or extras.polygons:
        write_regions(folder, labels, legend, image, extras)
    classes, counts = class_table(sample, labels, legend)
    write_csv(classes, folder / "classes.csv")
    write_csv(trace(model, sample.source, shading, sample.trained), folder / "trace.csv")
    map_threads(model.cuts.get, model.cuts)  # The file holds every cut, and most are yet to fit.
    model.save(folder / "model.json")
    write_overview(folder / "overview.png", sample, labels, legend, classes)
    explanation = model.summary()
    if extras.search_figure:
        from entroseg.figures.search import draw_search
        from entroseg.figures.style import save_figure

        save_figure(draw_search(explanation), folder / "search.png", dpi=130)
    studies = None
    if extras.studies:
        from entroseg.results.studies import run_studies

        studies = run_studies(extras.studies, sample, labels, model.settings.seed, folder)

    pixels = int(classes["pixels"].sum())
    summary = {
        "format": FORMAT,
        "version": VERSION,
        "n_classes": len(classes),
        "converged": model.converged,
        "stop_reason": model.stop_reason,
        "warnings": warnings,
        "pixels": pixels,
        "masked_pixels": np.prod(image.shape) - pixels,
        "entropy": _mean_entropies(counts),
        "classes": classes.to_dict("records"),
        "zone_labels": model.zone_labels,
        "min_size": extras.min_size,
        "truth": scores,
        "studies": studies,
        "image": _describe(sample, counts),
        "model": explanation,
        "settings": asdict(model.settings),
        "seed": model.settings.seed,
        "inputs": sample.provenance(),
        "reading": {
            name: value
            for name, value in vars(sample.inputs).items()
            if value is not None and name not in sample.inputs.files
        },
        "versions": _versions(),
    }
    return plain(summary)


def write_overview(
    path: Path | IO[bytes], sample: Sample, labels: Source, legend: Legend, classes: "pd.DataFrame"
) -> None:
    draw_overview(
        path,
        sample.source,
        labels,
        legend,
        dict(zip(classes["label"], classes["fraction"], strict=True)),
        band_numbers=sample.image.band_labels,
        dtype=sample.image.dtype,
        depth_axis=sample.image.depth_axis,
        columns_first=sample.image.geometry.nifti_header is not None,
    )


def _mean_entropies(counts: SiteCounts) -> dict[str, float]:
    """The first band's: the classes' entropies weighted by their sites, and the system's."""
    entropies = counts.entropies()
    sites = entropies.pop("pixels")
    means = {name: values @ sites / max(sites.sum(), 1) for name, values in entropies.items()}
    return means | {"system": counts.system_entropy()}


def _describe(sample: Sample, counts: SiteCounts) -> dict[str, Any]:
    image = sample.image
    return {
        "format": image.stored.format,
        "shape": image.shape,
        "bands": image.n_bands,
        "band_names": image.band_names,
        "dtype": image.dtype.name,
        "spacing": image.spacing,
        "unit": image.unit,
        "crs": image.geometry.crs and image.geometry.crs.to_string(),
        "grey_limits": [(levels.low, levels.high) for levels in counts.levels],
        "notes": sample.notes(),
    }


@cache
def _versions() -> dict[str, str]:
    return {"entroseg": __version__} | {name: version(name) for name in _LIBRARIES}

"""The end of `experiments`: every label map's entropies and accuracy, as a table and a figure."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from entroseg.experiments.names import method_name, stage_names
from entroseg.figures.comparison import draw_comparison
from entroseg.figures.style import save_figure
from entroseg.io.read import read_labels
from entroseg.io.tables.writer import write_csv
from entroseg.measure.agreement import count_agreement
from entroseg.pipeline.stages import scene_of

_ENTROPIES = ["radiometric", "spatial", "joint"]
_SCORES = ["accuracy", "kappa", "mean_iou"]
_SETTLING = ["sweeps", "settled_at"]


def compare_methods(
    *,
    entropies: list[Path],
    truths: list[Path],
    zones: list[Path],
    names: str,
    table: Path,
    figure: list[Path],
) -> None:
    """Each table of `entropies` lies beside its labels. `names` gives the images' by id."""
    name_of = json.loads(names)
    truth_of, zones_of = ({scene_of(path): path for path in paths} for paths in (truths, zones))
    rows, methods = [], stage_names(entropies)
    for path, stages in zip(entropies, methods, strict=True):
        labels, scene = path.with_name("labels.tif"), scene_of(path)
        annealed = stages["schedule"] != "none"
        rows.append(
            {"image": name_of[Path(scene).name]}
            | stages
            | _mean_entropies(path)
            | _scores(labels, truth_of.get(scene), zones_of.get(scene))
            | {"labels": os.path.relpath(labels, table.parent)}
            | {"from_zones": annealed and scene in zones_of}
            | _settling(path.with_name("run.csv") if annealed else None)
        )
    found = pd.DataFrame(rows)
    # Another image, noise or class count moves the entropies whatever the method.
    alike = found.groupby([np.array(list(map(scene_of, entropies))), "noise", "classes"])
    found["rank"] = alike["joint"].rank(method="min").astype("Int64")
    write_csv(found, table)
    save_figure(draw_comparison(found.assign(method=list(map(method_name, methods)))), *figure)


def _settling(run: Path | None) -> dict[str, float]:
    return dict(pd.read_csv(run).loc[0, _SETTLING]) if run else dict.fromkeys(_SETTLING, np.nan)


def _mean_entropies(path: Path) -> dict[str, Any]:
    """The first band's, with each class weighted by its pixels, as in a batch's summary."""
    classes = pd.read_csv(path).drop_duplicates("label")
    means = classes["pixels"] @ classes[_ENTROPIES] / max(classes["pixels"].sum(), 1)
    return {"classes": len(classes), **means}


def _scores(labels: Path, truth: Path | None, zones: Path | None) -> dict[str, float]:
    """No method is scored inside the zones, so that all are scored on the same pixels."""
    if truth is None:
        return dict.fromkeys(_SCORES, np.nan)
    found, wanted = read_labels(labels), read_labels(truth)
    scored = found.mask & wanted.mask
    if zones:
        scored &= ~read_labels(zones).mask
    if not scored.any():
        return dict.fromkeys(_SCORES, np.nan)
    matched = count_agreement(found.pixels, wanted.pixels, mask=scored).matched()
    return {name: getattr(matched, name) for name in _SCORES}

"""The end of `experiments`: every label map's entropies and accuracy, as a table and a figure."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from entroseg.figures.comparison import draw_comparison
from entroseg.figures.style import save_figure
from entroseg.io.read import read_labels
from entroseg.io.tables.writer import write_csv
from entroseg.measure.agreement import count_agreement
from entroseg.pipeline.stages import options_in, scene_of

# Each column's command, and the option whose value says enough alone.
_STAGES = {
    "noise": ("noise", ""),
    "filter": ("filter", "name"),
    "threshold": ("threshold", "level"),
    "schedule": ("anneal", "solver"),
    "rule": ("classes", "rule"),
}
_ENTROPIES = ["radiometric", "spatial", "joint"]
_SCORES = ["accuracy", "kappa", "mean_iou"]


def compare_methods(
    *, entropies: list[Path], truths: list[Path], names: str, table: Path, figure: list[Path]
) -> None:
    """Each table of `entropies` lies beside its labels. `names` gives the images' by id."""
    name_of, truth_of = json.loads(names), {scene_of(path): path for path in truths}
    seeds = {options_in(path, c).get("seed") for path in entropies for c, _ in _STAGES.values()}
    rows = []
    for path in entropies:
        labels, scene = path.with_name("labels.tif"), scene_of(path)
        rows.append(
            {"image": name_of[Path(scene).name]}
            | {column: _words(path, *stage, len(seeds) > 2) for column, stage in _STAGES.items()}
            | _mean_entropies(path)
            | _scores(labels, truth_of.get(scene))
            | {"labels": os.path.relpath(labels, table.parent)}
        )
    write_csv(pd.DataFrame(rows), table)
    save_figure(draw_comparison(pd.DataFrame(rows)), *figure)


def _words(path: Path, command: str, main_option: str, with_seed: bool) -> str:
    options = options_in(path, command)
    words = [
        value if key == main_option else f"{key} {value}"
        for key, value in options.items()
        if with_seed or key != "seed"
    ]
    return ", ".join(words) or "none"


def _mean_entropies(path: Path) -> dict[str, Any]:
    """The first band's, with each class weighted by its pixels, as in a batch's summary."""
    classes = pd.read_csv(path).drop_duplicates("label")
    means = classes["pixels"] @ classes[_ENTROPIES] / max(classes["pixels"].sum(), 1)
    return {"classes": len(classes), **means}


def _scores(labels: Path, truth: Path | None) -> dict[str, float]:
    if truth is None:
        return dict.fromkeys(_SCORES, np.nan)
    found, wanted = read_labels(labels), read_labels(truth)
    matched = count_agreement(found.pixels, wanted.pixels, mask=found.mask & wanted.mask).matched()
    return {name: getattr(matched, name) for name in _SCORES}

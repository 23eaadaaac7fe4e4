"""The charts of one image's experiments."""

from pathlib import Path

import pandas as pd

from entroseg.experiments.names import stage_names
from entroseg.figures.studies import draw_curves
from entroseg.figures.style import save_figure
from entroseg.figures.thresholds import draw_threshold_maps

_DPI = 150


def draw_schedules(*, curves: list[Path], picture: Path) -> None:
    """The entropy curves of the schedules that start from one label map."""
    runs = [
        pd.read_csv(path).assign(run=names["schedule"])
        for path, names in zip(curves, stage_names(curves), strict=True)
    ]
    save_figure(draw_curves(pd.concat(runs), colour_each_run=True), picture, dpi=_DPI)


def draw_thresholds(*, table: Path, picture: Path) -> None:
    cells = pd.read_csv(table)
    title = "Classes found"
    if "expected" in cells:
        title += f"; the truth has {cells['expected'][0]}"
    save_figure(draw_threshold_maps({title: cells}, "chosen", "your pair"), picture, dpi=_DPI)

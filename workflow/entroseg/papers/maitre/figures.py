"""Draw Maître's Figures 1 to 8. Each figure is a list of paths: a PNG and a PDF."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from entroseg.figures.panels import Panel, draw_panels
from entroseg.figures.style import PAGE_WIDTH, save_figure, show_image, show_outlines
from entroseg.papers.maitre.charts import draw_curves, show_two_classes
from entroseg.papers.maitre.spread_chart import draw_spread
from entroseg.papers.store import load_arrays

_COLUMN = PAGE_WIDTH / 2
_CLASSES = {1: "background", 2: "vessels"}
_PAPERS_RUN = "T=4, p=0.9"


def draw_text(
    *,
    text: Path,
    spread: Path,
    published: Path,
    documents: list[Path],
    figure1: list[Path],
    figure2: list[Path],
    figure3: list[Path],
    other_filters: list[Path],
    table1_spread: list[Path],
    pages: list[Path],
) -> None:
    scene = load_arrays(text)["text"]

    def thresholded(*names: str) -> list[list[Panel]]:
        return [[(show_two_classes, scene[name], name) for name in names]]

    save_figure(draw_panels([[(show_image, scene["image"], "")]], _COLUMN), *figure1)
    save_figure(draw_panels([[(show_two_classes, scene["original"], "")]], _COLUMN), *figure2)
    save_figure(draw_panels(thresholded("median 3x3", "median 5x5")), *figure3)
    save_figure(draw_panels(thresholded("mean", "opening-closing", "Nagao")), *other_filters)
    paper = pd.read_csv(published, index_col="filter")
    save_figure(draw_spread(pd.read_csv(spread), paper), *table1_spread)
    rows: list[list[Panel]] = [
        [
            (show_image, page["image"], name),
            (show_two_classes, page["original"], "Otsu's threshold"),
            (show_two_classes, page["median 5x5"], "the same, after the 5x5 median"),
        ]
        for name, page in load_arrays(*documents).items()
    ]
    save_figure(draw_panels(rows), *pages)


def draw_angiogram(
    *,
    arrays: list[Path],
    curves: Path,
    figure4: list[Path],
    figure5: list[Path],
    figure6: list[Path],
    figure7: list[Path],
    figure8: list[Path],
) -> None:
    scene = next(iter(load_arrays(*arrays).values()))

    def show_with_zones(axes: Axes, image: np.ndarray, title: str) -> None:
        show_image(axes, image, title)
        show_outlines(axes, scene["zones"] > 0)

    pictures: list[tuple[Panel, list[Path]]] = [
        ((show_with_zones, scene["image"], ""), figure4),
        ((show_two_classes, scene["threshold"], ""), figure5),
        ((show_two_classes, scene[_PAPERS_RUN], ""), figure6),
    ]
    for panel, paths in pictures:
        save_figure(draw_panels([[panel]], _COLUMN), *paths)
    table = pd.read_csv(curves)
    save_figure(draw_curves(table, [("joint", 1), ("joint", 2)], _CLASSES), *figure7)
    save_figure(draw_curves(table, [("spatial", 2), ("radiometric", 2)], _CLASSES), *figure8)

"""Draw Maître's Figures 1 to 8. Each figure is a list of paths: a PNG and a PDF."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from entroseg.colours import class_colour
from entroseg.figures.panels import Panel, draw_panels
from entroseg.figures.studies import draw_curves, show_two_classes
from entroseg.figures.style import PAGE_WIDTH, save_figure, show_image
from entroseg.papers.files import read_pixels, read_scenes
from entroseg.papers.maitre.names import filter_title
from entroseg.papers.maitre.spread_chart import draw_spread
from entroseg.papers.zones_picture import show_zones

_COLUMN = PAGE_WIDTH / 2
_CLASSES = {1: "background", 2: "vessels"}


def draw_text(
    *,
    text: Path,
    labels: list[Path],
    spread: Path,
    published: Path,
    documents: list[Path],
    plain_pages: list[Path],
    smooth_pages: list[Path],
    figure1: list[Path],
    figure2: list[Path],
    figure3: list[Path],
    other_filters: list[Path],
    table1_spread: list[Path],
    pages: list[Path],
) -> None:
    scene = {filter_title(path): read_pixels(path) for path in labels}

    def thresholded(*names: str) -> list[list[Panel]]:
        return [[(show_two_classes, scene[name], name) for name in names]]

    save_figure(draw_panels([[(show_image, read_pixels(text), "")]], _COLUMN), *figure1)
    save_figure(draw_panels([[(show_two_classes, scene["original"], "")]], _COLUMN), *figure2)
    save_figure(draw_panels(thresholded("median 3x3", "median 5x5")), *figure3)
    save_figure(draw_panels(thresholded("mean", "opening-closing", "Nagao")), *other_filters)
    paper = pd.read_csv(published, index_col="filter")
    save_figure(draw_spread(pd.read_csv(spread), paper), *table1_spread)
    rows: list[list[Panel]] = [
        [
            (show_image, page.image, page.name),
            (show_two_classes, read_pixels(plain), "Otsu's threshold"),
            (show_two_classes, read_pixels(smooth), "the same, after the 5x5 median"),
        ]
        for page, plain, smooth in zip(
            read_scenes(documents), plain_pages, smooth_pages, strict=True
        )
    ]
    save_figure(draw_panels(rows), *pages)


def draw_angiogram(
    *,
    image: Path,
    zones: Path,
    start: Path,
    annealed: Path,
    curves: Path,
    figure4: list[Path],
    figure5: list[Path],
    figure6: list[Path],
    figure7: list[Path],
    figure8: list[Path],
) -> None:
    def show_with_zones(axes: Axes, picture: np.ndarray, title: str) -> None:
        show_image(axes, picture, title)
        show_zones(axes, read_pixels(zones))
        key = [Patch(fc=class_colour(label), label=name) for label, name in _CLASSES.items()]
        legend = axes.legend(
            handles=key,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=2,
            borderaxespad=0,
            borderpad=0.2,
        )
        legend.set_in_layout(False)  # It stands in the title's place.

    pictures: list[tuple[Panel, list[Path]]] = [
        ((show_with_zones, read_pixels(image), " "), figure4),
        ((show_two_classes, read_pixels(start), "Otsu's threshold"), figure5),
        ((show_two_classes, read_pixels(annealed), "annealed: T = 4, p = 0.9"), figure6),
    ]
    for panel, paths in pictures:
        save_figure(draw_panels([[panel]], _COLUMN), *paths)
    table = pd.read_csv(curves)
    save_figure(draw_curves(table, [("joint", 1), ("joint", 2)], _CLASSES), *figure7)
    save_figure(draw_curves(table, [("spatial", 2), ("radiometric", 2)], _CLASSES), *figure8)

"""Draw Zhao's Figures 1 to 3. Each figure is a list of paths: a PNG and a PDF."""

from functools import partial
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import ndimage

from entroseg.figures.panels import Panel, draw_panels
from entroseg.figures.style import save_figure, show_image, show_labels, show_outlines
from entroseg.figures.thresholds import draw_threshold_maps
from entroseg.papers.files import read_pixels, read_scenes
from entroseg.papers.zhao.charts import draw_criteria, draw_entropy_by_count, draw_starts
from entroseg.papers.zhao.names import C_MEANS, FITTED, HMRF_FCM, THRESHOLD_FREE
from entroseg.papers.zones_picture import show_zones

_ROWS = {
    FITTED: "published rule,\nthresholds fitted",
    THRESHOLD_FREE: "entroseg's rule,\nno thresholds",
}


def draw_mosaic(
    *,
    scenes: list[Path],
    phases: list[Path],
    c_means: Path,
    free: Path,
    results: Path,
    thresholds: Path,
    starts: Path,
    entropies: Path,
    pairs: Path,
    figure1: list[Path],
    rules_figure: list[Path],
    thresholds_figure: list[Path],
    starts_figure: list[Path],
    criteria_figure: list[Path],
    counts_figure: list[Path],
) -> None:
    image = read_scenes(scenes)[0].image
    initial, split, final = map(read_pixels, phases)
    means = ndimage.mean(image, final, np.arange(1, final.max() + 1))[final - 1]
    show_grey = partial(show_image, limits=tuple(np.percentile(image, [0.5, 99.5])))

    def show_outlined(axes: Axes, picture: np.ndarray, title: str) -> None:
        show_grey(axes, picture, title)
        show_outlines(axes, final)

    stages: list[Panel] = [
        (show_grey, image, "(a) the mosaic"),
        (show_labels, initial, f"(b) at the start: {_count(initial.max())}"),
        (show_labels, split, f"(c) after splitting: {_count(split.max())}"),
        (show_labels, final, f"(d) after merging: {_count(final.max())}"),
        (show_grey, means, "(e) each class at its mean grey"),
        (show_outlined, image, "(f) the outlines"),
    ]
    save_figure(draw_panels([stages[:3], stages[3:]]), *figure1)

    found = {
        HMRF_FCM: final,
        C_MEANS: read_pixels(c_means),
        THRESHOLD_FREE: read_pixels(free),
    }
    scores = pd.read_csv(results, index_col="rule")
    rules: list[Panel] = [
        (show_labels, labels, f"{_named(rule)}\n{_outcome(scores.loc[rule], ': ')}")
        for rule, labels in found.items()
    ]
    save_figure(draw_panels([rules]), *rules_figure)
    save_figure(_threshold_maps(thresholds, "segmenter"), *thresholds_figure)
    runs = pd.read_csv(starts)
    save_figure(draw_starts(runs.assign(rule=runs["rule"].map(_named))), *starts_figure)
    save_figure(draw_criteria(pd.read_csv(entropies), pd.read_csv(pairs)), *criteria_figure)
    save_figure(draw_entropy_by_count(pd.read_csv(entropies)), *counts_figure)


def draw_scenes(
    *,
    scenes: list[Path],
    fitted: list[Path],
    free: list[Path],
    results: Path,
    thresholds: Path,
    figure: list[Path],
    thresholds_figure: list[Path],
) -> None:
    scores = pd.read_csv(results, dtype={"scene": str}).set_index(["scene", "rule"])
    columns: list[list[Panel]] = []
    for letter, scene, *maps in zip(
        ascii_lowercase, read_scenes(scenes), fitted, free, strict=False
    ):
        title = f"({letter}) {scene.name}\n{scene.classes} classes expected"
        columns.append([(partial(_show_marked, scene.truth), _brightened(scene.image), title)])
        for rule, labels in zip(_ROWS, maps, strict=True):
            row = scores.loc[scene.name, rule]
            outcome = _outcome(row)
            if rule == FITTED:
                pair = "θe = {split_threshold:g}, θd = {merge_threshold:g}".format(**row)
                outcome = f"{pair}\n{outcome}"
            columns[-1].append((show_labels, read_pixels(labels), outcome))
    rows = list(zip(*columns, strict=True))
    save_figure(draw_panels(rows, row_names=["image", *_ROWS.values()]), *figure)
    save_figure(_threshold_maps(thresholds, "scene"), *thresholds_figure)


def _threshold_maps(table: Path, by: str) -> Figure:
    maps = {
        f"{name}: {cells['expected'].iloc[0]} classes expected": cells
        for name, cells in pd.read_csv(table).groupby(by, sort=False)
    }
    return draw_threshold_maps(maps, "fitted", "pair fitted")


def _show_marked(truth: np.ndarray, axes: Axes, image: np.ndarray, title: str) -> None:
    """The image, with the boxes that mark its covers if that is all its truth."""
    show_image(axes, image, title)
    if not truth.all():
        show_zones(axes, truth, opacity=0.2)


def _brightened(image: np.ndarray) -> np.ndarray:
    """Lift a dark image's median towards mid-grey: a few white roofs would leave the rest black."""
    low, middle, high = np.percentile(image, [0.5, 50, 99.5])
    gamma = np.clip(np.log(0.4) / np.log((middle - low) / (high - low)), 0.4, 1)
    return np.maximum(image - low, 0) ** gamma


def _named(rule: str) -> str:
    return "entroseg's rule, no thresholds" if rule == THRESHOLD_FREE else f"entropy-KL on {rule}"


def _count(classes: int) -> str:
    return "1 class" if classes == 1 else f"{classes} classes"


def _outcome(score: pd.Series, separator: str = "\n") -> str:
    return f"{_count(score['classes'])}, {score['accuracy']:.1%}{separator}{score['outcome']}"

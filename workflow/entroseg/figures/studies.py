"""The pictures of the two studies by entropy: filters, and annealing schedules."""

# ruff: noqa: RUF001  (the primes are the paper's)

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from entroseg.figures.style import INK, LINE_COLOURS, MUTED, PAGE_WIDTH, show_image, styled

_DASHES = ("-", "--", ":", "-.")
_QUANTITIES = {"joint": "Global", "radiometric": "Radiometric", "spatial": "Spatial"}


def show_two_classes(axes: Axes, labels: np.ndarray, title: str = "") -> None:
    """Label 1 black and label 2 white, as Maître prints them. Masked pixels are grey."""
    show_image(axes, np.array([128, 0, 255], np.uint8)[labels], title, limits=(0, 255))


@styled
def draw_filters(
    image: np.ndarray, labels: Mapping[str, np.ndarray], table: pd.DataFrame
) -> Figure:
    """A `FilterStudy`: the image, its thresholded versions, and their entropies in one plane."""
    rows = table[table["coding"] == table["coding"].iloc[0]].set_index("filter")
    n_rows = -(-(len(labels) + 2) // 4)
    aspect = np.clip(image.shape[0] / image.shape[1], 0.65, 1.3)
    figure = Figure(figsize=(PAGE_WIDTH, n_rows * (PAGE_WIDTH / 4 * aspect + 0.45)))
    panels = [figure.add_subplot(n_rows, 4, place + 1) for place in range(len(labels) + 2)]
    show_image(panels[0], image, "image")
    plane = panels[-1]
    for number, (name, thresholded) in enumerate(labels.items(), start=1):
        spatial, radiometric = rows.loc[name, ["spatial", "radiometric_original"]]
        title = f"{number}. {name}\nζ = {spatial:.2f}, ε′ = {radiometric:.2f}"
        show_two_classes(panels[number], thresholded, title)
        plane.plot(spatial, radiometric, "o", color=LINE_COLOURS[0])
        plane.annotate(str(number), (spatial, radiometric), (3, 2), textcoords="offset points")
    plane.set(xlabel="spatial ζ (bits)", ylabel="radiometric ε′ (bits)")
    plane.margins(0.2)
    return figure


@styled
def draw_curves(
    curves: pd.DataFrame,
    panels: Sequence[tuple[str, int]] | None = None,
    class_names: Mapping[int, str] | None = None,
    *,
    colour_each_run: bool = False,
) -> Figure:
    """A `ScheduleStudy`'s curves: one panel for each (entropy, label).

    By default, each class's global and spatial entropies. A dot marks the sweep at which a run's
    entropies settled, and a square the end of a run that ended before that. Colours tell
    temperatures and dashes decays, unless `colour_each_run`.
    """
    if panels is None:
        labels = sorted(curves["label"].unique())
        panels = [(quantity, label) for label in labels for quantity in ("joint", "spatial")]
    n_columns = min(2, len(panels))
    n_rows = -(-len(panels) // n_columns)
    figure = Figure(figsize=(PAGE_WIDTH, 2.5 * n_rows + 0.6))
    styles = _line_styles(curves, colour_each_run)
    legend = {}
    unsettled = curves[~curves["settled"]].groupby("run")["iteration"].max()
    for place, (quantity, label) in enumerate(panels, start=1):
        axes = figure.add_subplot(n_rows, n_columns, place)
        for name, run in curves[curves["label"] == label].groupby("run", sort=False):
            colour, dashes = styles[name]
            moving, rest = run[run["iteration"] <= unsettled[name] + 1], run[run["settled"]]
            axes.plot(rest["iteration"], rest[quantity], color=colour, lw=0.4, alpha=0.5, zorder=1)
            axes.plot(moving["iteration"], moving[quantity], color=colour, linestyle=dashes)
            (x, y), marker = moving[["iteration", quantity]].iloc[-1], "s" if rest.empty else "o"
            axes.scatter(x, y, s=24, color=colour, marker=marker, ec="white", lw=0.5, zorder=3)
            legend[name] = Line2D([], [], color=colour, linestyle=dashes)
        named = f" ({class_names[label]})" if class_names else ""
        title = f"{_QUANTITIES[quantity]} entropy of class {label}{named}"
        axes.set(title=title, ylabel="bits")
        _sweep_axis(axes, unsettled.max() + 1)
        axes.grid(axis="y", linewidth=0.3)
    for marker, meaning in (("o", "entropies settled"), ("s", "ended before that")):
        legend[meaning] = Line2D([], [], color=MUTED, marker=marker, linestyle="")
    n_keys = int(np.clip(120 // (max(map(len, legend)) + 7), 1, 5))
    figure.legend(
        legend.values(), legend, loc="outside lower center", ncols=n_keys, handlelength=2.6
    )
    return figure


def _line_styles(curves: pd.DataFrame, colour_each_run: bool) -> dict[str, tuple[str, Any]]:
    """Each run's colour and dashes."""
    runs = curves.groupby("run", sort=False)[["temperature", "decay"]].first()
    if colour_each_run:
        styles = ((colour, dashes) for dashes in cycle(_DASHES) for colour in LINE_COLOURS)
        return dict(zip(runs.index, styles, strict=False))
    annealed = runs.dropna()
    colours = dict(zip(annealed["temperature"].unique(), cycle(LINE_COLOURS)))
    dashes = dict(zip(annealed["decay"].unique(), cycle(_DASHES)))
    others = zip(runs.index.difference(annealed.index), cycle([INK, MUTED]))
    return {name: (colours[t], dashes[p]) for name, t, p in annealed.itertuples()} | {
        name: (colour, "-") for name, colour in others
    }


def _sweep_axis(axes: Axes, last: int) -> None:
    """A square-root scale, which gives the early sweeps room beside a slow schedule."""
    axes.set_xscale("function", functions=(lambda x: np.sqrt(np.maximum(x, 0)), np.square))
    round_numbers = [digit * 10**power for power in range(6) for digit in (1, 2, 5)]
    axes.set_xticks([0, *(tick for tick in round_numbers if last / 60 <= tick <= 1.1 * last)])
    axes.set(xlim=(0, 1.1 * last), xlabel="sweep (square-root scale)")

"""The class count of Zhao's rule, for each pair of its thresholds."""

from typing import Any

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from entroseg.figures.style import INK, PAGE_WIDTH, styled

_OUTCOMES = {
    "too few classes": "#cfe3f3",
    "right": "#5cc4a4",
    "right covers, and more": "#cdebdc",
    "wrong covers": "#c4c4c4",
    "too many classes": "#fbd9b5",
}


@styled
def draw_threshold_maps(maps: dict[str, pd.DataFrame], outlined: str, meaning: str) -> Figure:
    """A panel for each titled `threshold_grid`. The column `outlined` marks cells, as `meaning`.

    Tables with the columns of `score` are coloured by outcome, and others by class count.
    """
    n_columns = min(len(maps), 2)
    n_rows = -(-len(maps) // n_columns)
    size = (PAGE_WIDTH, 2.3 * n_rows + 0.35) if n_columns > 1 else (0.65 * PAGE_WIDTH, 3.1)
    figure = Figure(figsize=size)
    for place, (title, cells) in enumerate(maps.items(), start=1):
        _draw_map(figure.add_subplot(n_rows, n_columns, place, title=title), cells, outlined)
    outcomes = _OUTCOMES if "outcome" in cells else {}
    key = [Patch(facecolor=colour, label=name) for name, colour in outcomes.items()]
    key.append(Patch(fill=False, edgecolor=INK, linewidth=1.3, label=meaning))
    figure.legend(
        handles=key,
        loc="outside lower center",
        ncols=6 if n_columns > 1 else 3,
        columnspacing=1.0,
        handlelength=1.2,
    )
    return figure


def _draw_map(axes: Axes, cells: pd.DataFrame, outlined: str) -> None:
    rows, splits = pd.factorize(cells["split_threshold"], sort=True)
    columns, merges = pd.factorize(cells["merge_threshold"], sort=True)
    for x, y, cell in zip(columns, rows, cells.to_dict("records"), strict=True):
        corner, colour = (x - 0.5, y - 0.5), _colour(cell, cells["classes"].max())
        axes.add_artist(Rectangle(corner, 1, 1, fc=colour, ec="white", lw=0.8))
        axes.text(x, y, str(cell["classes"]), ha="center", va="center_baseline", in_layout=False)
        if cell[outlined]:
            axes.add_artist(Rectangle(corner, 1, 1, fill=False, lw=1.3, zorder=3))
    made = cells.groupby("split_threshold")["after_splitting"].first()
    axes.set_xticks(range(len(merges)), [f"{value:g}" for value in merges])
    axes.set_yticks(range(len(splits)), [f"{value:g} ({made[value]})" for value in splits])
    axes.set(xlim=(-0.55, len(merges) - 0.45), ylim=(-0.55, len(splits) - 0.45))
    axes.set_xlabel(r"merge threshold $\theta_d$", parse_math=True)
    axes.set_ylabel(r"$\theta_e$ (classes after splitting)", parse_math=True)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _colour(cell: dict[str, Any], most: int) -> Any:
    if "outcome" in cell:
        return _OUTCOMES[cell["outcome"]]
    return colormaps["Blues"](0.05 + 0.5 * cell["classes"] / most)

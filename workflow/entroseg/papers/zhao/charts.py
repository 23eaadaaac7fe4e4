"""Charts of how Zhao's rule behaves: against its thresholds, its start and its criteria."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from entroseg.figures.style import ACCENT, INK, LINE_COLOURS, PAGE_WIDTH, styled

_OUTCOMES = {
    "too few classes": "#cfe3f3",
    "right": "#5cc4a4",
    "right count, wrong classes": "#e3e3e3",
    "too many classes": "#fbd9b5",
}
_FEW, _RIGHT, _MISPLACED, _MANY = _OUTCOMES.values()


@styled
def draw_threshold_maps(table: pd.DataFrame, by: str) -> Figure:
    """The class count for each pair of thresholds: one map for each value of the column `by`."""
    maps = table.groupby(by, sort=False)
    n_rows = -(-len(maps) // 2)
    figure = Figure(figsize=(PAGE_WIDTH, 2.3 * n_rows + 0.35))
    for place, (name, cells) in enumerate(maps, start=1):
        axes = figure.add_subplot(n_rows, 2, place)
        rows, splits = pd.factorize(cells["split_threshold"], sort=True)
        columns, merges = pd.factorize(cells["merge_threshold"], sort=True)
        for x, y, cell in zip(columns, rows, cells.itertuples(), strict=True):
            _tile(axes, x, y, str(cell.classes), _colour(cell.classes, cell.expected, cell.right))
            if cell.fitted:
                axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, lw=1.3, zorder=3))
        _grid(axes, merges, splits)
        axes.set_xlabel(r"merge threshold $\theta_d$", parse_math=True)
        axes.set_ylabel(r"split coefficient $\theta_e$", parse_math=True)
        axes.set_title(f"{name}: {cells['expected'].iloc[0]} classes expected")
    _key(figure, Patch(fill=False, edgecolor=INK, linewidth=1.3, label="pair fitted"))
    return figure


@styled
def draw_starts(table: pd.DataFrame) -> Figure:
    """For each rule and starting count, how many seeds end at each count."""
    rules = table.groupby("rule", sort=False)
    expected = table["expected"].iloc[0]
    starts = sorted(table["initial"].unique())
    ends = range(1, max(table["classes"].max(), expected + 2) + 1)
    figure = Figure(figsize=(PAGE_WIDTH, 1.35 + 0.22 * len(ends)))
    grid = figure.subplots(1, len(rules), sharey=True, squeeze=False)[0]
    for axes, (rule, runs) in zip(grid, rules, strict=True):
        for (start, end), cell in runs.groupby(["initial", "classes"]):
            # A cell that holds both right and wrong classes is cut in two.
            shares = cell["right"].value_counts().sort_index(ascending=False)
            for part, (right, seeds) in enumerate(shares.items()):
                width = 1 / len(shares)
                x = starts.index(start) - 0.5 + width * (part + 0.5)
                _tile(axes, x, end - 1, str(seeds), _colour(end, expected, right), width)
        _grid(axes, starts, ends)
        axes.set(title=f"{rule}\n{runs['right'].sum()} of {len(runs)} right")
        axes.set_xlabel("classes at the start")
    grid[0].set_ylabel("classes at the end")
    _key(figure)
    return figure


@styled
def draw_criteria(entropies: pd.DataFrame, pairs: pd.DataFrame) -> Figure:
    """What would have to be split, or merged, against what should be left alone."""
    figure = Figure(figsize=(PAGE_WIDTH, 1.5 + 0.35 * entropies["scene"].nunique()))
    left, right = figure.subplots(1, 2, sharey=True)
    rows = {name: row for row, name in enumerate(entropies["scene"].unique())}
    panels = (
        (left, entropies, "split_below", ~entropies["pure"], "mixed class", "pure class"),
        (right, pairs, "kl", pairs["same_cover"], "same cover", "different covers"),
    )
    for axes, table, column, act, *names in panels:
        for chosen, name, shift, colour in zip(
            (act, ~act), names, (-0.15, 0.15), (ACCENT, LINE_COLOURS[0]), strict=True
        ):
            places = table["scene"][chosen].map(rows) + shift
            axes.plot(table[column][chosen], places, "o", c=colour, mew=0, alpha=0.7, label=name)
        axes.set_xscale("symlog", linthresh=0.1, linscale=0.5)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlim(-0.02, 2 * np.nanmax([1, *table[column]]))
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    left.set(yticks=range(len(rows)), yticklabels=list(rows), ylim=(len(rows) - 0.5, -0.5))
    left.set_xlabel(r"entropy of a class over $f(c)$: split if above $\theta_e$", parse_math=True)
    right.set_xlabel(r"KL of two pure classes: merged if below $\theta_d$", parse_math=True)
    return figure


def _colour(classes: int, expected: int, right: bool) -> str:
    if classes == expected:
        return _RIGHT if right else _MISPLACED
    return _FEW if classes < expected else _MANY


def _tile(axes: Axes, x: float, y: float, text: str, colour: str, width: float = 1) -> None:
    axes.add_artist(Rectangle((x - width / 2, y - 0.5), width, 1, fc=colour, ec="white", lw=0.8))
    axes.text(x, y, text, ha="center", va="center_baseline", in_layout=False)


def _grid(axes: Axes, columns: pd.Index, rows: pd.Index) -> None:
    axes.set_xticks(range(len(columns)), [f"{value:g}" for value in columns])
    axes.set_yticks(range(len(rows)), [f"{value:g}" for value in rows])
    axes.set(xlim=(-0.55, len(columns) - 0.45), ylim=(-0.55, len(rows) - 0.45))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _key(figure: Figure, *more: Patch) -> None:
    patches = [Patch(facecolor=colour, label=name) for name, colour in _OUTCOMES.items()]
    figure.legend(
        handles=[*patches, *more],
        loc="outside lower center",
        ncols=5,
        columnspacing=1.2,
        handlelength=1.2,
    )

"""Charts of how Zhao's rule behaves: from different starts, and under its two criteria."""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from entroseg.figures.style import ACCENT, INK, LINE_COLOURS, PAGE_WIDTH, styled

_PHASES = {
    "initial": "start",
    "after_splitting": "split",
    "distinct": "distinct",
    "classes": "end",
}


@styled
def draw_starts(table: pd.DataFrame) -> Figure:
    """For each rule, the class count of every run through its phases. Equal runs share a line."""
    rules = table.groupby("rule", sort=False)
    figure = Figure(figsize=(PAGE_WIDTH, 3.1))
    grid = figure.subplots(1, len(rules), sharey=True, squeeze=False)[0]
    colours = {True: LINE_COLOURS[2], False: ACCENT}
    for axes, (rule, runs) in zip(grid, rules, strict=True):
        phases = [column for column in _PHASES if runs[column].notna().all()]
        for place, (before, after) in enumerate(pairwise(phases)):
            steps = runs.groupby(["right", before, after]).size().sort_index(ascending=False)
            for (right, *counts), size in steps.items():
                width = 0.5 + 7 * size / len(runs)
                axes.plot([place, place + 1], counts, c=colours[right], lw=width, alpha=0.8)
        axes.axhline(runs["expected"].iloc[0], color=INK, linewidth=0.6, linestyle=":", zorder=0)
        axes.set_xticks(range(len(phases)), [_PHASES[column] for column in phases])
        axes.set_title(f"{rule}\n{runs['right'].sum()} of {len(runs)} runs right")
        axes.margins(x=0.08)
    grid[0].set_ylabel("classes")
    grid[0].locator_params(axis="y", integer=True, nbins=12)
    key = {
        "runs that end right": Line2D([], [], color=colours[True], lw=2),
        "runs that end wrong": Line2D([], [], color=colours[False], lw=2),
        "the true count": Line2D([], [], color=INK, lw=0.6, linestyle=":"),
    }
    figure.legend(key.values(), key, loc="outside lower center", ncols=3)
    return figure


@styled
def draw_entropy_by_count(entropies: pd.DataFrame) -> Figure:
    """The mean of equation 9 over a scene's classes, as it is cut into more of them."""
    figure = Figure(figsize=(0.7 * PAGE_WIDTH, 2.6))
    axes = figure.add_subplot()
    for scene, rows in entropies.groupby("scene", sort=False):
        axes.plot(rows.groupby("classes")["entropy"].mean(), "o-", label=scene)
    axes.set(xlabel="classes", ylabel="mean entropy of a class (nats)", ylim=(0, None))
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside right center")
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

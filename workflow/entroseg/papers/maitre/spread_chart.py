"""The chart that sets our Table 1 beside Maître's."""

# ruff: noqa: RUF001  (the primes are the paper's)

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from entroseg.figures.style import INK, LINE_COLOURS, PAGE_WIDTH, styled

_PANELS = (
    ("counts", "spatial", "Spatial ζ′,\ncoded by counts"),
    ("configuration", "spatial", "Spatial ζ′,\ncoded by configuration"),
    ("counts", "radiometric_original", "Radiometric ε′,\nof the original greys"),
    ("counts", "radiometric_filtered", "Radiometric ε″,\nof the filtered greys"),
)
_SERIES = {"seeds": "the chosen scene, one dot per seed", "other scenes": "other scenes"}


@styled
def draw_spread(spread: pd.DataFrame, published: pd.DataFrame) -> Figure:
    """Every scene's value of each cell, against the published one. `published` is by filter."""
    figure = Figure(figsize=(PAGE_WIDTH, 2.9))
    rows = pd.Series(np.arange(len(published)), published.index)
    grid = figure.subplots(1, len(_PANELS), sharey=True)
    for axes, (coding, column, title) in zip(grid, _PANELS, strict=True):
        for (series, name), shift, colour in zip(
            _SERIES.items(), (-0.2, 0.2), LINE_COLOURS, strict=False
        ):
            cells = spread[(spread["coding"] == coding) & (spread["series"] == series)]
            places = cells["filter"].map(rows) + shift
            axes.plot(cells[column], places, "o", color=colour, ms=3, mew=0, alpha=0.6, label=name)
        axes.plot(published[column], rows, "|", color=INK, ms=15, mew=1.6, label="published")
        axes.set(title=title, xlabel="bits")
        axes.hlines(rows[1:] - 0.5, 0, 1, "#dddddd", lw=0.5, transform=axes.get_yaxis_transform())
        axes.tick_params(axis="y", length=0)
    grid[0].set(yticks=rows, yticklabels=rows.index, ylim=(len(rows) - 0.5, -0.5))
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure

"""Methods side by side, by their entropies and accuracy."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from entroseg.figures.style import LINE_COLOURS, styled

_PANELS = {
    "classes": "Classes",
    "radiometric": "Radiometric\nentropy (bits)",
    "spatial": "Spatial\nentropy (bits)",
    "joint": "Joint\nentropy (bits)",
    "accuracy": "Accuracy",
}
_STEPS = ["filter", "threshold", "schedule", "rule"]
_MOST_ROWS = 150


@styled
def draw_comparison(table: pd.DataFrame) -> Figure:
    """A row for each method and a colour for each noise: the mean, and a faint dot per image."""
    methods = [
        " → ".join(step for step in steps if step != "none") for steps in table[_STEPS].to_numpy()
    ]
    table = table.assign(method=methods)
    ranked = table.groupby("method")["joint"].mean().sort_values(kind="stable").index
    rows = pd.Series(range(len(ranked)), ranked)[:_MOST_ROWS]
    table = table[table["method"].isin(rows.index)]
    panels = {name: title for name, title in _PANELS.items() if table[name].notna().any()}
    width = 1.35 * len(panels) + 0.06 * max(map(len, methods)) + 0.3
    figure = Figure(figsize=(width, 1.4 + 0.24 * len(rows)))
    grid = figure.subplots(1, len(panels), sharey=True)
    noises = table.groupby("noise", sort=False)
    shifts = 0.5 * (np.arange(len(noises)) + 0.5) / len(noises) - 0.25
    for axes, (column, title) in zip(grid, panels.items(), strict=True):
        for number, (noise, cases) in enumerate(noises):
            dot = {"color": LINE_COLOURS[number % len(LINE_COLOURS)], "mew": 0}
            places = rows + shifts[number]
            axes.plot(cases[column], cases["method"].map(places), "o", ms=2.5, alpha=0.35, **dot)
            means = cases.groupby("method")[column].mean()
            axes.plot(means, places[means.index], "o", ms=4.5, label=f"noise: {noise}", **dot)
        axes.hlines(rows[1:] - 0.5, 0, 1, "#dddddd", lw=0.5, transform=axes.get_yaxis_transform())
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=column == "classes", min_n_ticks=1))
        axes.set_title(title)
        axes.margins(x=0.1)
        axes.tick_params(axis="y", length=0)
    grid[0].set(yticks=rows, yticklabels=rows.index, ylim=(len(rows) - 0.5, -0.5))
    shown = f"The {len(rows)} methods of lowest" if len(rows) < len(ranked) else "In order of"
    figure.legend(
        *grid[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3,
        title=f"{shown} joint entropy. Large dots are means over the images.",
    )
    return figure

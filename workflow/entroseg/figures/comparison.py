"""Methods side by side, by their entropies and accuracy."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from entroseg.figures.style import LINE_COLOURS, styled

_PANELS = {
    "joint": "Joint\nentropy (+ bits)",
    "radiometric": "Radiometric\nentropy (+ bits)",
    "spatial": "Spatial\nentropy (+ bits)",
    "accuracy": "Accuracy",
    "mean_iou": "Mean IoU",
}
_ENTROPIES = ["joint", "radiometric", "spatial"]
_MAX_ROWS = 150
_MAX_NAME = 40


@styled
def draw_comparison(table: pd.DataFrame) -> Figure:
    """A block for each image, noise and class count, with a row for each `method` by `rank`."""
    rows: list[dict] = []
    for (image, noise), maps in table.groupby(["image", "noise"], sort=False):
        name = image if len(image) <= _MAX_NAME else f"…{image[-_MAX_NAME:]}"
        subject = name + ("" if noise == "none" else f", {noise}")
        for classes, alike in maps.groupby("classes"):
            rows.append({"method": f"{subject}: {classes} class{'es' * (classes != 1)}"})
            excess = alike.assign(**(alike[_ENTROPIES] - alike[_ENTROPIES].min()))
            rows += excess.sort_values("rank", kind="stable").to_dict("records")
    shown = pd.DataFrame(rows[:_MAX_ROWS])
    headings = shown.index[shown["image"].isna()]
    panels = {name: title for name, title in _PANELS.items() if shown[name].notna().any()}
    width = 1.2 * len(panels) + 0.068 * shown["method"].str.len().max() + 0.3
    figure = Figure(figsize=(width, 1.1 + 0.19 * len(shown)))
    grid = figure.subplots(1, len(panels), sharey=True)
    for axes, (column, title) in zip(grid, panels.items(), strict=True):
        axes.plot(shown[column], shown.index, "o", color=LINE_COLOURS[0], mew=0, ms=4.5)
        for row in headings:
            axes.axhspan(row - 0.5, row + 0.5, color="#eceff1", lw=0)
        axes.grid(linewidth=0.3, color="#dddddd")
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.set_title(title)
        axes.margins(x=0.12)
        axes.tick_params(axis="y", length=0)
    grid[0].set(yticks=shown.index, yticklabels=shown["method"], ylim=(len(shown) - 0.5, -0.5))
    for row in headings:
        grid[0].get_yticklabels()[row].set_fontweight("bold")
    note = "Each block is in order of joint entropy, and shows each entropy above its lowest."
    if len(shown) < len(rows):
        note += f"\nThese are the first {len(shown) - len(headings)} of {len(table)} label maps."
    figure.supxlabel(note, fontsize=8)
    return figure

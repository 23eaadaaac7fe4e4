"""Pictures side by side."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from entroseg.figures.style import PAGE_WIDTH, styled

Panel = tuple[Callable[[Axes, np.ndarray, str], None], np.ndarray, str]
"""A way to show a picture, such as `show_labels`; the picture; and its title."""


@styled
def draw_panels(
    rows: Sequence[Sequence[Panel]], width: float = PAGE_WIDTH, row_names: Sequence[str] = ()
) -> Figure:
    """A grid of pictures, `width` inches wide and as high as they need."""
    edge = (width - 0.1 - 0.3 * bool(row_names)) / len(rows[0]) - 0.08
    heights = [edge * row[0][1].shape[0] / row[0][1].shape[1] for row in rows]
    lines = sum(max(len(title.splitlines()) for _, _, title in row) for row in rows)
    figure = Figure(figsize=(width, sum(heights) + 0.19 * lines + 0.12 * len(rows) + 0.08))
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False, height_ratios=heights)
    for row, cells in zip(rows, grid, strict=True):
        for (show, picture, title), axes in zip(row, cells, strict=True):
            show(axes, picture, title)
    for name, axes in zip(row_names, grid[:, 0], strict=False):
        axes.set_ylabel(name)
    return figure

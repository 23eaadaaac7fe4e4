"""Marked zones, drawn over an image."""

import numpy as np
from matplotlib.axes import Axes

from entroseg.colours import class_colour, class_colours
from entroseg.figures.style import show_outlines


def show_zones(axes: Axes, zones: np.ndarray, opacity: float = 0.45) -> None:
    """Tint and outline each zone (1..K, 0 unmarked) in its label's colour."""
    axes.imshow(np.dstack([class_colours()[zones] / 255, opacity * (zones > 0)]))
    for label in np.unique(zones[zones > 0]):
        show_outlines(axes, zones == label, class_colour(int(label)))

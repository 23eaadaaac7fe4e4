"""The labels of an area under the present strokes, and where they are most in doubt."""

from functools import cached_property

import numpy as np

from entroseg.measure.entropy import spatial_entropy
from entroseg.memo import Memo
from entroseg.prediction.labelling import Labelling
from entroseg.prediction.tile_loop import label_tiles
from entroseg.source import Window
from entroseg.tiles import corner
from entroseg.viewer.pointing import next_place
from entroseg.viewer.strokes import Strokes, within


class View:
    """The labels come first. All else is computed when it is asked for.

    Attributes
    ----------
    window : tuple of slices
        Where in the image the arrays lie.
    labels : numpy.ndarray
        As `entroseg run` gives them, with 0 where no pixel counts.
    changed : float or None
        The share of the pixels whose label differs from the last view of this window.
    """

    def __init__(
        self,
        labelling: Labelling,
        window: Window,
        strokes: Strokes,
        memo: Memo,
        before: np.ndarray | None,
    ) -> None:
        self.labelling, self.window, self._strokes, self._memo = labelling, window, strokes, memo
        self.unmerged, table = self._map("labels", np.uint8), labelling.model.class_table
        self.labels = table.lookup[self.unmerged] if table.merges else self.unmerged
        self.changed = None
        if before is not None:
            counted = int(np.count_nonzero(self.labels)) or 1
            self.changed = np.count_nonzero(before != self.labels) / counted

    @cached_property
    def uncertainty(self) -> np.ndarray:
        """From 0 to 1, as in the output of that name."""
        return self._map("uncertainty", np.float32) * (self.labels > 0)

    @cached_property
    def entropy(self) -> float:
        """The classes' spatial entropies in bits, weighted by their pixels."""
        table = spatial_entropy(self.labels, self.labels, ignore_label=0)
        return float((table.spatial * table.pixels).sum() / max(table.pixels.sum(), 1))

    def most_doubtful(self) -> tuple[int, ...]:
        """Where to paint next, as a pixel of the image."""
        painted = self._strokes.read(self.window)[0][0] > 0
        values = self.labelling.image.read(self.window).values()[:3].reshape(-1, *painted.shape)
        peak = next_place(self.uncertainty, self.labels > 0, painted, values)
        return tuple(np.add(peak, corner(self.window)).tolist())

    def _map(self, name: str, dtype: type) -> np.ndarray:
        values: np.ndarray = np.zeros([part.stop - part.start for part in self.window], dtype)
        inside = [
            tile
            for tile in self.labelling.windows
            if all(w.start <= t.start < w.stop for t, w in zip(tile, self.window, strict=True))
        ]
        with self._memo.in_use():
            label_tiles(self.labelling, {name: [_Part(values, self.window)]}, inside)
        return values


class _Part:
    """A `Plane` that holds only a window of the image."""

    def __init__(self, values: np.ndarray, window: Window) -> None:
        self._values, self._corner = values, corner(window)

    def __setitem__(self, window: Window, values: np.ndarray) -> None:
        self._values[within(window, self._corner)] = values

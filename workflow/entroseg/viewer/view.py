"""The labels of an area under the present strokes, and where they are most in doubt."""

from collections.abc import Callable, Sequence
from functools import cached_property
from threading import RLock

import numpy as np

from entroseg.compiled.threads import get_threads
from entroseg.measure.entropy import spatial_entropy
from entroseg.memo import Memo
from entroseg.prediction.labelling import Labelling
from entroseg.prediction.tile_loop import label_tiles
from entroseg.source import Window
from entroseg.tiles import corner
from entroseg.viewer.pointing import class_weight, context_at, next_place
from entroseg.viewer.strokes import Strokes, within

# A preview cuts a tile at these fractions of its side, so that a small move needs no new features.
_CUTS = 16


class View:
    """Each part is computed when it is first asked for.

    Attributes
    ----------
    window : tuple of slices
        Where in the image the arrays lie.
    """

    def __init__(
        self,
        labelling: Labelling,
        window: Window,
        strokes: Strokes | None,
        memo: Memo,
        before: np.ndarray | None,
    ) -> None:
        self.labelling, self.window, self._strokes, self._memo = labelling, window, strokes, memo
        self._before, self._lock = before, RLock()
        self._tiles = [tile for tile in labelling.windows if _shared(tile, window)]
        self._maps = {"labels": _Part(window, np.uint8), "uncertainty": _Part(window, np.float32)}
        # How many of the tiles each map has.
        self._done = dict.fromkeys(self._maps, 0)

    def preview(self, window: Window) -> np.ndarray:
        """The labels of a part of the area, sooner than `labels` has them.

        Tiles are cut to that part, so a few pixels can differ from their final label.
        """
        side = [part.stop - part.start for part in self.labelling.windows[0]]
        steps = [max(length // _CUTS, 1) for length in side]
        wider = tuple(
            slice(part.start // step * step, -(-part.stop // step) * step)
            for part, step in zip(window, steps, strict=True)
        )
        pieces = [piece for tile in self._tiles if (piece := _shared(tile, wider))]
        if pieces == self._tiles or self._done["labels"] == len(self._tiles):
            return self.labels[within(window, corner(self.window))]
        with self._memo.in_use():
            label_tiles(self.labelling, {"labels": [part := _Part(wider, np.uint8)]}, pieces)
        return self._merged(part.values[within(window, corner(wider))])

    def finish(self, is_wanted: Callable[[], bool] = lambda: True) -> bool:
        """Compute the labels and the uncertainty in one pass, while they are wanted."""
        return self._fill(["labels", "uncertainty"], is_wanted)

    @property
    def unmerged(self) -> np.ndarray:
        """The labels before classes of one name are merged."""
        self._fill(["labels"])
        return self._maps["labels"].values

    @cached_property
    def labels(self) -> np.ndarray:
        """As `entroseg run` gives them, with 0 where no pixel counts."""
        return self._merged(self.unmerged)

    @property
    def latest_labels(self) -> np.ndarray | None:
        """Its own if it has them, and else those of the view before."""
        return self.labels if self._done["labels"] == len(self._tiles) else self._before

    @cached_property
    def changed(self) -> float | None:
        """The share of the pixels whose label differs from the last view of this window."""
        if self._before is None:
            return None
        counted = int(np.count_nonzero(self.labels)) or 1
        return int(np.count_nonzero(self._before != self.labels)) / counted

    @cached_property
    def shares(self) -> dict[int, float]:
        """Of each label, among the pixels that count."""
        counts = np.bincount(self.labels.ravel()).tolist()
        return {n: count / sum(counts[1:]) for n, count in enumerate(counts) if n and count}

    @cached_property
    def uncertainty(self) -> np.ndarray:
        """From 0 to 1, as in the output of that name."""
        self.finish()
        return self._maps["uncertainty"].values * (self.labels > 0)

    @cached_property
    def entropy(self) -> float:
        """The classes' spatial entropies in bits, weighted by their pixels."""
        table = spatial_entropy(self.labels, self.labels, ignore_label=0)
        return float((table.spatial * table.pixels).sum() / max(table.pixels.sum(), 1))

    def most_doubtful(self) -> tuple[int, ...]:
        """Where to paint next, as a pixel of the image."""
        table, doubt = self.labelling.model.class_table, _Part(self.window, np.float32)
        planes = [_Doubt(doubt, class_weight(self.shares.get(n, 0))) for n in table.groups]
        marks = self._strokes.read(self.window)[0][0] if self._strokes else 0 * self.labels
        first = corner(self.window)
        with self._memo.in_use(is_urgent=False):
            label_tiles(self.labelling, {"memberships": planes}, self._tiles)
            place = next_place(
                doubt.values * (self.labels > 0),
                self.labels,
                self._merged(marks),
                lambda sites: context_at(self.labelling, sites + first),
            )
        return tuple((place + first).tolist())

    def _fill(self, names: Sequence[str], is_wanted: Callable[[], bool] = lambda: True) -> bool:
        with self._lock:
            while (first := min(self._done[name] for name in names)) < len(self._tiles):
                if not is_wanted():
                    return False
                some = self._tiles[first : first + get_threads()]
                with self._memo.in_use(is_urgent="uncertainty" not in names):
                    label_tiles(self.labelling, {name: [self._maps[name]] for name in names}, some)
                self._done |= {name: max(self._done[name], first + len(some)) for name in names}
        return True

    def _merged(self, labels: np.ndarray) -> np.ndarray:
        table = self.labelling.model.class_table
        return table.lookup[labels] if table.merges else labels


class _Part:
    """A `Plane` that holds only a window of the image."""

    def __init__(self, window: Window, dtype: type) -> None:
        self.values: np.ndarray = np.zeros([part.stop - part.start for part in window], dtype)
        self._corner = corner(window)

    def __getitem__(self, window: Window) -> np.ndarray:
        return self.values[within(window, self._corner)]

    def __setitem__(self, window: Window, values: np.ndarray) -> None:
        self.values[within(window, self._corner)] = values


class _Doubt:
    """A `Plane` for a class's memberships, which adds its doubt to that of the others."""

    def __init__(self, total: _Part, weight: float) -> None:
        self._total, self._weight = total, weight

    def __setitem__(self, window: Window, shares: np.ndarray) -> None:
        self._total[window] += self._weight * (shares * (1 - shares)).clip(0)


def _shared(one: Window, other: Window) -> Window | None:
    pairs = zip(one, other, strict=True)
    window = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in pairs)
    return window if all(part.start < part.stop for part in window) else None

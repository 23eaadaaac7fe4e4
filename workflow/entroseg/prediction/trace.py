"""The entropies of each class after each sweep, recorded while an image is labelled."""

import math
from collections.abc import Iterator

import numpy as np

from entroseg.compiled.threads import map_threads
from entroseg.local.levels import Levels
from entroseg.measure.counts import SiteCounts, count_sites
from entroseg.measure.trace import trace_columns, trace_rows
from entroseg.models.potts import potts_energy
from entroseg.prediction.labelling import Costs, Labelling, Labels
from entroseg.source import Window
from entroseg.tiles import corner, widened

TRACED_PIXELS = 1 << 20


class Trace:
    """Of the first band: over the whole image or, past TRACED_PIXELS, a spread of its tiles."""

    def __init__(self, labelling: Labelling) -> None:
        self._labelling, self.windows = labelling, list(_traced_windows(labelling))
        tiles = (labelling.source.read(labelling.with_halo(window)[0]) for window in self.windows)
        greys = [
            pixels[0].ravel() if valid is None else pixels[0][valid] for pixels, valid in tiles
        ]
        self._levels = Levels.of(np.concatenate(greys))
        self._sweeps: dict[tuple[int, ...], list[tuple[SiteCounts, float]]] = {}
        self._settled: list[int | None] = []

    def solve(self, window: Window, costs: Costs, memberships: bool = False) -> Labels:
        """Label one of `windows`, and record its sweeps."""
        labelling, sweeps = self._labelling, []
        bordered, _ = widened(costs.inner, 1, costs.tile.valid.shape)
        grey = self._levels.quantise(labelling.source.read(costs.tile.window)[0][0][bordered])[None]
        own = np.ascontiguousarray(costs.values[:, *costs.inner])
        beta, spacing = labelling.model.smoothing.beta, labelling.image.source.spacing

        def record(labels: np.ndarray) -> None:
            counts = count_sites(grey, labels[bordered], [Levels.of(grey)], ignore_label=0)
            sweeps.append((counts, potts_energy(own, labels[costs.inner], beta, spacing=spacing)))

        solved = labelling.solve(costs, memberships, record)
        self._sweeps[corner(window)] = sweeps
        self._settled += [solved.settled_at] * bool(costs.tile.valid.any())
        return solved

    @property
    def settled_at(self) -> int | None:
        """The sweep at which the last of the tiles stopped by entropy. None if one did not."""
        self._complete()
        return max(filter(None, self._settled), default=None) if all(self._settled) else None

    def columns(self) -> dict[str, np.ndarray]:
        self._complete()
        runs, records = [self._sweeps[corner(window)] for window in self.windows], []
        for sweep in range(max(map(len, runs))):
            # A tile that has stopped keeps its last labels.
            counts, energies = zip(*(run[min(sweep, len(run) - 1)] for run in runs), strict=True)
            records.append(trace_rows(sweep + 1, sum(counts[1:], counts[0]), sum(energies)))
        table, labels = trace_columns(records), self._labelling.model.labels
        return table | {"label": np.take(labels, table["label"].astype(int) - 1)}

    def _complete(self) -> None:
        """Label the tiles that were labelled elsewhere, or with no trace."""
        missing = [window for window in self.windows if corner(window) not in self._sweeps]
        map_threads(lambda window: self.solve(window, self._labelling.costs(window)), missing)


def _traced_windows(labelling: Labelling) -> Iterator[Window]:
    source, grid = labelling.source, labelling.windows
    if math.prod(source.shape) <= TRACED_PIXELS:
        yield from grid
        return
    pixels = 0
    for index in np.random.default_rng(0).permutation(len(grid)):
        window, valid = grid[index], source.read(grid[index])[1]
        if valid is None or valid.any():
            yield window
            pixels += math.prod(part.stop - part.start for part in window)
        if pixels >= TRACED_PIXELS // 2:
            return

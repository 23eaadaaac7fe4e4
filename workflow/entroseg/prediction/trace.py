"""The entropies of each class after each sweep of the labelling."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from entroseg.compiled.threads import map_threads
from entroseg.measure.counts import SiteCounts, count_sites
from entroseg.measure.levels import Levels
from entroseg.measure.trace import trace_rows, trace_table
from entroseg.models.potts import potts_energy
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.labelling import Labelling
from entroseg.source import Source, Window
from entroseg.tiles import tiles, widened

if TYPE_CHECKING:
    import pandas as pd

TRACED_PIXELS = 1 << 20


def trace(
    model: Fitted, source: Source, shading: np.ndarray | None, zones: Source | None = None
) -> "pd.DataFrame":
    """Of the first band: over the whole image or, past TRACED_PIXELS, a spread of its tiles."""
    jobs = [
        Labelling(model, source, window, shading, zones) for window in _traced_tiles(model, source)
    ]
    levels = Levels.of(np.concatenate([job.pixels[0][job.valid] for job in jobs]))
    runs = map_threads(lambda job: _observe(job, levels, model.cut.classifier.beta), jobs)
    records = []
    for sweep in range(max(map(len, runs))):
        # A tile that has stopped keeps its last labels.
        counts, energies = zip(*(run[min(sweep, len(run) - 1)] for run in runs), strict=True)
        records.append(trace_rows(sweep + 1, sum(counts[1:], counts[0]), sum(energies)))
    table = trace_table(records)
    return table.assign(label=np.take(model.labels, table["label"].to_numpy(int) - 1))


def _traced_tiles(model: Fitted, source: Source) -> Iterator[Window]:
    grid = tiles(source.shape, model.settings.tile_size, bands=source.n_bands)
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


def _observe(job: Labelling, levels: Levels, beta: float) -> list[tuple[SiteCounts, float]]:
    bordered, _ = widened(job.inner, 1, job.valid.shape)
    grey = levels.quantise(job.pixels[0][bordered])[None]
    costs = np.ascontiguousarray(job.costs[:, *job.inner])
    states = []

    def record(labels: np.ndarray) -> None:
        counts = count_sites(grey, labels[bordered], [Levels.of(grey)], ignore_label=0)
        states.append((counts, potts_energy(costs, labels[job.inner], beta, spacing=job.spacing)))

    job.solve(observer=record)
    return states

"""Entropies sweep by sweep: Maître's way to watch a solver converge, and to stop it."""

from collections import deque
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from entroseg.errors import InputError
from entroseg.local.levels import Levels
from entroseg.measure.counts import SiteCounts, count_sites
from entroseg.models.potts import Spacing, as_floats, potts_energy
from entroseg.source import as_source, whole

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("iteration", "label", "pixels", "radiometric", "spatial", "joint", "energy")

# At a high temperature the entropies are steady too, but the labels keep changing.
_MAX_CHANGED_SHARE = 0.01

_Entropies = dict[str, np.ndarray]


class EntropyStop:
    """An observer for any solver, which stops it when the entropies on one band have settled.

    They have settled once, for `patience` sweeps, under 1% of the labels have changed in each sweep
    and each class's joint and spatial entropy has stayed within `tolerance` bits. Entropies are
    measured only when the first condition holds, so the early sweeps cost almost nothing extra.
    `initial` labels count as iteration 0.
    """

    def __init__(
        self,
        band: ArrayLike,
        *,
        initial: ArrayLike | None = None,
        connectivity: int = 1,
        coding: str = "configuration",
        tolerance: float = 0.01,
        patience: int = 5,
    ) -> None:
        if patience < 1 or not tolerance >= 0:
            raise InputError("`patience` must be 1 or more, and `tolerance` 0 or more.")
        source = as_source(band)
        self._pixels, self._finite = source.read(whole(source.shape))
        self._grey: np.ndarray | None = None
        self._connectivity, self._coding = connectivity, coding
        self._tolerance, self._patience = tolerance, patience
        self._previous: np.ndarray | None = None
        self._quiet: deque[Callable[[], _Entropies]] = deque(maxlen=patience + 1)
        """The latest sweeps between which few labels changed. Calling one measures it."""
        self._iteration = 0
        self.settled_at: int | None = None
        """The first iteration at which the entropies had settled."""
        if initial is not None:
            self._observe(np.asarray(initial))

    def __call__(self, labels: np.ndarray) -> bool:
        """Take one sweep's labels (0 is masked), and say whether the run should stop."""
        self._iteration += 1
        self._observe(labels)
        if self.settled_at is None and self._has_settled():
            self.settled_at = self._iteration
        return self.settled_at is not None

    def _observe(self, labels: np.ndarray) -> None:
        if labels.shape != self._pixels.shape[1:]:
            raise InputError(
                f"The labels' grid is {labels.shape}, but the band's is {self._pixels.shape[1:]}."
            )
        if self._grey is None:
            self._grey = Levels.of(self._pixels[0], labels != 0).quantise(self._pixels[0])[None]
        if self._previous is not None:
            changed = np.count_nonzero(labels != self._previous)
            if changed > _MAX_CHANGED_SHARE * np.count_nonzero(labels):
                self._quiet.clear()
        self._previous = labels.copy()
        self._quiet.append(cache(partial(self._entropies, self._previous)))

    def _has_settled(self) -> bool:
        if len(self._quiet) <= self._patience:
            return False
        # The two ends differ most, so they are compared before the sweeps between are measured.
        ends = [self._quiet[0](), self._quiet[-1]()]
        return self._agree(ends) and self._agree([measure() for measure in self._quiet])

    def _agree(self, sweeps: list[_Entropies]) -> bool:
        if not all(np.array_equal(sweep["label"], sweeps[0]["label"]) for sweep in sweeps):
            return False
        curves = np.array([(sweep["joint"], sweep["spatial"]) for sweep in sweeps])
        return bool((np.ptp(curves, axis=0) <= self._tolerance).all())

    def _entropies(self, labels: np.ndarray) -> _Entropies:
        assert self._grey is not None
        counts = count_sites(
            self._grey,
            labels,
            [Levels.of(self._grey)],
            mask=self._finite,
            ignore_label=0,
            connectivity=self._connectivity,
            coding=self._coding,
        )
        return {"label": counts.labels, **counts.entropies()}


class EntropyTrace(EntropyStop):
    """An observer that records each class's entropies on one band, after every sweep.

    With the solver's `costs`, `beta` and `spacing` it records the energy too. `settled_at` follows
    the rule of `EntropyStop`, but the run ends there only with `stop`.
    """

    def __init__(
        self,
        band: ArrayLike,
        *,
        costs: np.ndarray | None = None,
        beta: float = 0.0,
        spacing: Spacing = None,
        initial: ArrayLike | None = None,
        connectivity: int = 1,
        coding: str = "configuration",
        stop: bool = False,
        tolerance: float = 0.01,
        patience: int = 5,
    ) -> None:
        self._costs = None if costs is None else as_floats(costs)
        self._beta, self._spacing, self._stop = beta, spacing, stop
        self._records: list[_Entropies] = []
        super().__init__(
            band,
            initial=initial,
            connectivity=connectivity,
            coding=coding,
            tolerance=tolerance,
            patience=patience,
        )

    def __call__(self, labels: np.ndarray) -> bool:
        return super().__call__(labels) and self._stop

    def table(self) -> "pd.DataFrame":
        """One row per iteration and class."""
        import pandas as pd

        return pd.DataFrame(trace_columns(self._records))

    def _observe(self, labels: np.ndarray) -> None:
        super()._observe(labels)
        energy = np.nan
        if self._costs is not None:
            energy = potts_energy(self._costs, labels, self._beta, spacing=self._spacing)
        self._records.append(_rows(self._iteration, self._quiet[-1](), energy))


def trace_rows(iteration: int, counts: SiteCounts, energy: float) -> _Entropies:
    """One iteration's columns, with a row per class."""
    return _rows(iteration, {"label": counts.labels, **counts.entropies()}, energy)


def _rows(iteration: int, entropies: _Entropies, energy: float) -> _Entropies:
    classes = len(entropies["label"])
    return {
        "iteration": np.full(classes, iteration),
        **entropies,
        "energy": np.full(classes, energy),
    }


def trace_columns(records: list[_Entropies]) -> _Entropies:
    records = records or [dict.fromkeys(COLUMNS, np.empty(0))]
    return {name: np.concatenate([r[name] for r in records]) for name in COLUMNS}

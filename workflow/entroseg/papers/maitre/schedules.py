"""Maître's section 5: solvers and annealing schedules, compared by their entropy curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from entroseg.measure.trace import EntropyTrace
from entroseg.published.gaussian_costs import gaussian_costs
from entroseg.solvers.annealing import anneal
from entroseg.solvers.icm import icm
from entroseg.solvers.problem import Solution
from entroseg.solvers.relaxation import relax


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """A solver and its settings. Only annealing has a temperature, a decay and a seed."""

    solver: str = "anneal"
    temperature: float = 4.0
    decay: float = 0.9
    beta: float = 1.0
    sweeps: int = 130
    seed: int = 0

    @property
    def columns(self) -> dict[str, Any]:
        """How the tables name it."""
        if self.solver == "anneal":
            name = f"T={self.temperature:g}, p={self.decay:g}"
            return {"run": name, "temperature": self.temperature, "decay": self.decay}
        name = "ICM" if self.solver == "icm" else self.solver
        return {"run": name, "temperature": np.nan, "decay": np.nan}


@dataclass(frozen=True, eq=False)
class Run:
    labels: np.ndarray
    curves: pd.DataFrame
    """Per iteration (0 is the start) and class: the three entropies and the energy."""
    summary: dict[str, Any]
    """Its sweeps, its energy per pixel, the sweep at which the entropies settled, and the share of
    pixels that stopping there would have labelled otherwise."""


class Reclassifier:
    """Gaussian classes learnt on `zones`, and `initial` labels (1..K, 0 masked) to start from.

    `bands` is (bands, *shape). The entropies are those of the first.
    """

    def __init__(
        self,
        bands: np.ndarray,
        initial: np.ndarray,
        zones: np.ndarray,
        spacing: Sequence[float] | None = None,
    ) -> None:
        self._band, self._initial, self._spacing = bands[0], initial, spacing
        self._mask = None if initial.all() else initial > 0
        self._costs = gaussian_costs(bands, zones, self._mask)

    def run(self, schedule: Schedule) -> Run:
        field: dict[str, Any] = {"beta": schedule.beta, "spacing": self._spacing}
        watch = _Watch(EntropyTrace(self._band, costs=self._costs, initial=self._initial, **field))
        solution = self._solve(schedule, self._initial, watch)
        name, curves = schedule.columns, watch.trace.table()
        settled = watch.when_settled
        summary = self._summary(schedule, solution) | {
            "settled_at": watch.trace.settled_at or np.nan,
            "changed_after_settling": self._share_changed(settled, solution.labels),
        }
        return Run(solution.labels, curves.assign(**name)[[*name, *curves.columns]], summary)

    def run_unwatched(self, schedule: Schedule) -> Run:
        """The same labels in a third of the time, with no curves and nothing on settling."""
        solution = self._solve(schedule, self._initial, None)
        return Run(solution.labels, pd.DataFrame(), self._summary(schedule, solution))

    def changed_by_opposite_start(self, schedule: Schedule, labels: np.ndarray) -> float:
        """The share of `labels` that differs when the start's classes are in reverse order."""
        opposite = np.where(self._initial, self._initial.max() + 1 - self._initial, 0)
        return self._share_changed(self._solve(schedule, opposite, None).labels, labels)

    def _summary(self, schedule: Schedule, solution: Solution) -> dict[str, Any]:
        energy = solution.energy / np.count_nonzero(self._initial)
        return schedule.columns | {"sweeps": solution.sweeps, "energy": energy}

    def _solve(self, schedule: Schedule, initial: np.ndarray, watch: "_Watch | None") -> Solution:
        options: dict[str, Any] = {"sweeps": schedule.sweeps, "initial": initial, "observer": watch}
        options |= {"mask": self._mask, "spacing": self._spacing}
        if schedule.solver != "anneal":
            solve = icm if schedule.solver == "icm" else relax
            return solve(self._costs, schedule.beta, **options)
        options |= {"temperature": schedule.temperature, "decay": schedule.decay}
        return anneal(self._costs, schedule.beta, seed=schedule.seed, **options)

    def _share_changed(self, labels: np.ndarray | None, others: np.ndarray) -> float:
        if labels is None:
            return np.nan
        return np.count_nonzero(labels != others) / np.count_nonzero(self._initial)


@dataclass(frozen=True, eq=False)
class ScheduleStudy:
    """Several `Run`s together."""

    labels: dict[str, np.ndarray]
    curves: pd.DataFrame
    summary: pd.DataFrame


def compare_schedules(
    image: np.ndarray,
    initial: np.ndarray,
    *,
    temperatures: Sequence[float] = (1, 4, 20),
    decays: Sequence[float] = (0.8, 0.9, 0.95),
    sweeps: int = 130,
    seed: int = 0,
) -> ScheduleStudy:
    """Reclassify one band's `initial` labels by annealing at each T and p, ICM and relaxation."""
    base = Schedule(sweeps=sweeps, seed=seed)
    schedules = [replace(base, temperature=t, decay=p) for t in temperatures for p in decays]
    schedules += [replace(base, solver=solver) for solver in ("icm", "relaxation")]
    runs = list(map(Reclassifier(image[None], initial, initial).run, schedules))
    return ScheduleStudy(
        {run.summary["run"]: run.labels for run in runs},
        pd.concat([run.curves for run in runs], ignore_index=True),
        pd.DataFrame([run.summary for run in runs]),
    )


@dataclass
class _Watch:
    """An observer that lets the run go on, and keeps the labels at which it could have stopped."""

    trace: EntropyTrace
    when_settled: np.ndarray | None = None

    def __call__(self, labels: np.ndarray) -> bool:
        self.trace(labels)
        if self.when_settled is None and self.trace.settled_at is not None:
            self.when_settled = labels.copy()
        return False

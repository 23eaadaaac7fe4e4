"""Maître's section 5: solvers and annealing schedules, compared by their entropy curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from entroseg.measure.entropy import image_entropy, system_entropy
from entroseg.measure.trace import COLUMNS, EntropyStop, EntropyTrace
from entroseg.published.gaussian_costs import gaussian_costs
from entroseg.solvers.annealing import anneal
from entroseg.solvers.icm import icm
from entroseg.solvers.problem import Observer, Solution
from entroseg.solvers.relaxation import relax


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """A solver and its settings. Only annealing has a temperature, a decay and a seed."""

    solver: str = "anneal"
    temperature: float = 4.0
    decay: float = 0.9
    beta: float = 1.0
    sweeps: int = 130
    stop: str = "converged"
    """"entropy" also ends the run when the entropies settle."""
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
    """Per iteration (0 is the start) and class: the three entropies, the energy, and whether the
    entropies had settled."""
    summary: dict[str, Any]
    """Its sweeps, its energy per pixel, the sweep at which the entropies settled, and the share of
    pixels that stopping there would have labelled otherwise."""


class Reclassifier:
    """Gaussian classes learnt on `zones`, and `initial` labels (1..K, 0 masked) to start from.

    `bands` is (bands, *shape). The entropies are those of the first. Without `zones`, the classes
    are learnt on `initial`. With them, the results have the zones' classes.
    """

    def __init__(
        self,
        bands: np.ndarray,
        initial: np.ndarray,
        zones: np.ndarray | None = None,
        spacing: Sequence[float] | None = None,
    ) -> None:
        self._band, self._spacing = bands[0], spacing
        self._mask = None if initial.all() else initial > 0
        self._costs = gaussian_costs(bands, initial if zones is None else zones, self._mask)
        self._initial = initial if zones is None else _renumbered(initial, self._costs)

    def run(self, schedule: Schedule) -> Run:
        field: dict[str, Any] = {"beta": schedule.beta, "spacing": self._spacing}
        stop = schedule.stop == "entropy"
        trace = EntropyTrace(
            self._band, costs=self._costs, initial=self._initial, stop=stop, **field
        )
        watch = _Watch(trace)
        solution = self._solve(schedule, self._initial, watch)
        name, curves, settled_at = schedule.columns, trace.table(), trace.settled_at or np.nan
        curves = curves.assign(**name, settled=curves["iteration"] >= settled_at)
        summary = self._summary(schedule, solution) | {
            "settled_at": settled_at,
            "changed_after_settling": self._share_changed(watch.when_settled, solution.labels),
        }
        return Run(solution.labels, curves[[*name, *COLUMNS, "settled"]], summary)

    def run_without_curves(self, schedule: Schedule) -> Run:
        """The same labels in a third of the time. Only a run that stops by entropy measures any."""
        stop = None
        if schedule.stop == "entropy":
            stop = EntropyStop(self._band, initial=self._initial)
        solution = self._solve(schedule, self._initial, stop)
        settling = {"settled_at": stop.settled_at or np.nan} if stop else {}
        return Run(solution.labels, pd.DataFrame(), self._summary(schedule, solution) | settling)

    def changed_by_opposite_start(self, schedule: Schedule, run: Run) -> float:
        """The share of the run's labels that differs when the start's classes are reversed."""
        opposite = np.where(self._initial, len(self._costs) - (self._initial - 1), 0)
        if schedule.solver == "anneal":  # It must end at the same temperature.
            schedule = replace(schedule, sweeps=run.summary["sweeps"])
        return self._share_changed(self._solve(schedule, opposite, None).labels, run.labels)

    def whole_entropies(self, labels: np.ndarray) -> dict[str, float]:
        """Equation 1 of the image, and equation 2 of the start and of `labels`."""
        return {
            "image_entropy": image_entropy(self._band, mask=self._mask),
            "initial_system_entropy": system_entropy(self._band, self._initial, ignore_label=0),
            "system_entropy": system_entropy(self._band, labels, ignore_label=0),
        }

    def _summary(self, schedule: Schedule, solution: Solution) -> dict[str, Any]:
        energy = solution.energy / np.count_nonzero(self._initial)
        return schedule.columns | {"sweeps": solution.sweeps, "energy": energy}

    def _solve(self, schedule: Schedule, initial: np.ndarray, watch: Observer | None) -> Solution:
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
    runs = list(map(Reclassifier(image[None], initial).run, schedules))
    return ScheduleStudy(
        {run.summary["run"]: run.labels for run in runs},
        pd.concat([run.curves for run in runs], ignore_index=True),
        pd.DataFrame([run.summary for run in runs]),
    )


@dataclass
class _Watch:
    """An observer that keeps the labels of the sweep at which the trace settled."""

    trace: EntropyTrace
    when_settled: np.ndarray | None = None

    def __call__(self, labels: np.ndarray) -> bool:
        stop = self.trace(labels)
        if self.when_settled is None and self.trace.settled_at is not None:
            self.when_settled = labels.copy()
        return stop


def _renumbered(initial: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Give each class of the start the number of the zone whose density fits its pixels best.

    The match is one to one as far as the counts allow, so that no class of the start is lost.
    """
    from scipy.optimize import linear_sum_assignment

    inside = initial > 0
    totals = np.transpose([np.bincount(initial[inside], cost[inside])[1:] for cost in costs])
    zone_of = totals.argmin(axis=1)
    classes, zones = linear_sum_assignment(totals - totals.min(axis=1, keepdims=True))
    zone_of[classes] = zones
    return np.array([0, *zone_of + 1], np.uint8)[initial]

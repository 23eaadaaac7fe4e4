"""Maître's section 5: solvers and annealing schedules, compared by their entropy curves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from entroseg.measure.trace import EntropyTrace
from entroseg.models.gaussian import learn_from_zones
from entroseg.solvers.annealing import anneal
from entroseg.solvers.icm import icm
from entroseg.solvers.problem import Solution
from entroseg.solvers.relaxation import relax


@dataclass(frozen=True, eq=False)
class ScheduleStudy:
    costs: np.ndarray
    labels: dict[str, np.ndarray]
    """The result of each run, by its name."""
    curves: pd.DataFrame
    """Per run, iteration (0 is the start) and class: the three entropies and the energy."""
    summary: pd.DataFrame
    """Per run: its sweeps, its energy per pixel, the sweep at which the entropies settled, and the
    share of pixels that stopping there would have labelled otherwise."""


def run_name(temperature: float, decay: float) -> str:
    return f"T={temperature:g}, p={decay:g}"


def compare_schedules(
    image: np.ndarray,
    initial: np.ndarray,
    *,
    zones: np.ndarray | None = None,
    beta: float = 1.0,
    temperatures: Sequence[float] = (1, 4, 20),
    decays: Sequence[float] = (0.8, 0.9, 0.95),
    sweeps: int = 130,
    seed: int = 0,
) -> ScheduleStudy:
    """Reclassify one band by annealing at each T and p, by ICM and by relaxation.

    All start from `initial`, which holds 1..K by ascending mean, and 0 where masked. The classes
    are Gaussians learnt on `zones` (0 is unlabelled), or else on `initial`.
    """
    mask = None if initial.all() else initial > 0
    classes = learn_from_zones(image, initial if zones is None else zones, mask=mask)
    costs = classes.costs(image, mask=mask)
    solvers: dict[tuple[str, float, float], Callable[..., Solution]] = {
        (run_name(t, p), t, p): partial(anneal, temperature=t, decay=p, seed=seed)
        for t in temperatures
        for p in decays
    }
    solvers["ICM", np.nan, np.nan] = icm
    solvers["relaxation", np.nan, np.nan] = relax

    labels, curves, summary = {}, [], []
    for (name, temperature, decay), solve in solvers.items():
        watch = _Watch(EntropyTrace(image, costs=costs, beta=beta, initial=initial))
        solution = solve(costs, beta, sweeps=sweeps, initial=initial, mask=mask, observer=watch)
        run = {"run": name, "temperature": temperature, "decay": decay}
        labels[name] = solution.labels
        table = watch.trace.table()
        curves.append(table.assign(**run)[[*run, *table.columns]])
        pixels = np.count_nonzero(initial)
        changed = np.nan
        if watch.when_settled is not None:
            changed = np.count_nonzero(watch.when_settled != solution.labels) / pixels
        summary.append(
            {
                **run,
                "sweeps": solution.sweeps,
                "energy": solution.energy / pixels,
                "settled_at": watch.trace.settled_at or np.nan,
                "changed_after_settling": changed,
            }
        )
    return ScheduleStudy(costs, labels, pd.concat(curves, ignore_index=True), pd.DataFrame(summary))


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

import numpy as np
import pytest

from entroseg import anneal, spatial_entropy
from entroseg.measure.trace import COLUMNS, EntropyStop, EntropyTrace
from entroseg.solvers.hmrf_fcm import hmrf_fcm
from entroseg.solvers.icm import icm
from entroseg.solvers.relaxation import relax

TRUTH = np.indices((96, 96))[1] // 48
IMAGE = 2 * TRUTH + np.random.default_rng(0).normal(size=TRUTH.shape)
COSTS = np.stack([(IMAGE - mean) ** 2 / 2 for mean in (0, 2)])


@pytest.mark.parametrize("solver", [anneal, icm, relax, hmrf_fcm])
def test_records_every_sweep_and_ends_on_the_solution(solver):
    mask = np.indices(TRUTH.shape).sum(axis=0) > 20
    trace = EntropyTrace(IMAGE, costs=COSTS, beta=1, initial=(COSTS.argmin(axis=0) + 1) * mask)
    solution = solver(COSTS, 1, mask=mask, observer=trace)
    table = trace.table()
    assert table.iteration.tolist() == np.repeat(np.arange(solution.sweeps + 1), 2).tolist()
    last, expected = table.tail(2), spatial_entropy(IMAGE, solution.labels, mask=mask)
    assert last[expected.columns].to_numpy() == pytest.approx(expected.to_numpy())
    assert last.energy.tolist() == [solution.energy] * 2
    assert last.spatial.max() < table.spatial.head(2).min()


def test_stops_when_the_entropy_settles_and_loses_little():
    trace = EntropyTrace(IMAGE, stop=True)
    early = anneal(COSTS, 1, temperature=4, decay=0.9, sweeps=200, observer=trace)
    full = anneal(COSTS, 1, temperature=4, decay=0.9, sweeps=200)
    assert early.converged
    assert early.sweeps == trace.settled_at < 60
    assert (early.labels == full.labels).mean() > 0.998


def test_steady_disorder_is_not_settled():
    trace = EntropyTrace(IMAGE, stop=True, tolerance=0.5)
    assert not anneal(COSTS, 1, temperature=20, decay=1, sweeps=20, observer=trace).converged
    assert trace.settled_at is None


def test_an_unused_trace_is_an_empty_table():
    assert tuple(EntropyTrace(IMAGE).table().columns) == COLUMNS


@pytest.mark.parametrize("decay", [0.7, 0.9, 0.95])
def test_the_stop_falls_on_the_first_sweep_that_meets_the_rule(decay):
    sweeps, trace = [], EntropyTrace(IMAGE)
    schedule = {"temperature": 4, "decay": decay, "sweeps": 150}
    anneal(
        COSTS, 1, observer=lambda labels: sweeps.append(labels.copy()) or trace(labels), **schedule
    )
    curves = trace.table().pivot(index="iteration", columns="label", values=["joint", "spatial"])
    changed = (np.diff(sweeps, axis=0) != 0).mean(axis=(1, 2))
    expected = next(
        n
        for n in range(6, 151)
        if np.ptp(curves.loc[n - 5 : n].to_numpy(), axis=0).max() <= 0.01
        and changed[n - 6 : n - 1].max() <= 0.01
    )
    stopped = anneal(COSTS, 1, observer=EntropyStop(IMAGE), **schedule)
    assert stopped.sweeps == trace.settled_at == expected
    assert np.array_equal(stopped.labels, sweeps[expected - 1])

"""Twelve families of 256x256 scenes, count unknown: 1, 2, 3, 4, 6 or 8 classes whose neighbouring
means are at least 1.5 or 3 noise deviations apart, on two seeds.
"""

from benchmarks.quality.cases import synthetic_cases
from benchmarks.quality.tables import counts, grouped, targets
from benchmarks.quality.trials import Trial


def measure(bench):
    return bench.run(map(Trial, synthetic_cases()))


def tables(rows):
    families, overall = grouped(rows, "kind", counts), counts(rows)
    yield families
    yield grouped(rows.sort_values("classes"), "classes", counts)
    yield grouped(rows, "gap", counts)
    yield targets(
        ("count right, %", overall["count right, %"], 96),
        ("count right in the worst family, %", families["count right, %"].min(), 80),
        ("mean accuracy, %", overall["accuracy, %"], 98),
    )

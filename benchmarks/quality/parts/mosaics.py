"""Mosaics of real patches of one sensor, count unknown. Covers differ if the patches' means are at
least 1.5 pooled deviations apart (Mahalanobis, under the mean of the two covariances). The target
is judged on mosaics of two to four patches that all differ. Beside them stands every pair of
patches whose covers have different names, however alike they look.
"""

import numpy as np

from benchmarks.quality.cases import DIFFERENT, mosaic_cases, pair_cases
from benchmarks.quality.tables import counts, grouped, targets
from benchmarks.quality.trials import Trial

DIFFERING, PAIRS = "covers that differ", "all named pairs"


def measure(bench):
    sets = {DIFFERING: mosaic_cases(), PAIRS: pair_cases()}
    return bench.run(Trial(case, columns={"set": name}) for name in sets for case in sets[name])


def tables(rows):
    differing, pairs = rows[rows["set"] == DIFFERING], rows[rows["set"] == PAIRS]
    yield grouped(rows, "set", counts)
    yield grouped(differing, "kind", counts)
    yield grouped(differing.sort_values("classes"), "classes", counts)
    apart = np.where(pairs["distance"] >= DIFFERENT, f"{DIFFERENT} or more", f"under {DIFFERENT}")
    yield grouped(pairs.assign(**{"pairs by distance": apart}), "pairs by distance", counts)
    yield targets(("count right where covers differ, %", counts(differing)["count right, %"], 85))

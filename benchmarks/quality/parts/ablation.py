"""The default with one ingredient switched off at a time, and nothing refitted: on one seed's
synthetic scenes, and on the real images.
"""

from dataclasses import replace
from functools import partial

from benchmarks.quality.cases import SEEDS, real_cases, synthetic_cases
from benchmarks.quality.tables import counts, grouped, iou_by_kind
from benchmarks.quality.trials import Trial, segmented
from entroseg.search.tuning import TUNED

ABLATIONS = {
    "nothing": {},
    "texture": {"texture": "off"},
    "shading": {"shading": "off"},
    "logarithms": {"scale": "linear"},
    "estimating beta": {"beta": TUNED.beta},
    "estimating lambda": {"tuning": replace(TUNED, fuzziness_power=0.0)},
    "whitening the bands": {"tuning": replace(TUNED, whitening=0.0)},
    "widening for mixed pixels": {"tuning": replace(TUNED, mixing=0.0)},
    "the learned penalty": {"tuning": replace(TUNED, offset=100.0)},
}


def measure(bench):
    sets = {"synthetic": synthetic_cases(SEEDS[:1]), "real": real_cases()}
    return bench.run(
        Trial(case, partial(segmented, **changes), {"without": switch, "set": name})
        for switch, changes in ABLATIONS.items()
        for name, cases in sets.items()
        for case in cases
    )


def tables(rows):
    yield grouped(rows, "without", _figures)


def _figures(rows):
    synthetic, real = (rows[rows["set"] == name] for name in ("synthetic", "real"))
    figures = {name: counts(synthetic)[name] for name in ("count right, %", "accuracy, %")}
    return figures | {"real, count unknown": round(iou_by_kind(real)["score"], 3)}

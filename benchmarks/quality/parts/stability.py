"""Whether a result holds. Each real image is flipped, transposed, and cropped by three pixels. It
holds if it keeps its count and 95% of its labels. Scenes of the unshaded families are also set
against their 8x8 mirrored tiling.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks.quality.cases import SEEDS, real_cases, synthetic_case
from benchmarks.quality.tables import grouped, targets
from benchmarks.quality.trials import Trial
from entroseg.measure.agreement import count_agreement
from entroseg.synthesis.families import FAMILIES

CHANGES = {
    "none": lambda array: array,
    "flipped": lambda array: array[::-1],
    "transposed": lambda array: array.swapaxes(0, 1),
    "cropped": lambda array: array[3:, 3:],
}


def measure(bench):
    trials = [
        Trial(changed(case, change), columns={"test": change}, keep_labels=True)
        for case, change in product(real_cases(), CHANGES)
    ]
    for family, (classes, gap) in product(FAMILIES, [(3, 1.5), (6, 3)]):
        if family != "shading":
            case = synthetic_case(family, classes, gap, SEEDS[0])
            trials += [Trial(scene, columns={"test": "tiling"}) for scene in (case, _tiled(case))]
    rows = bench.run(trials)
    if "labels" not in rows:
        return rows
    first = {row.case: row for row in rows[rows["test"] == "none"].itertuples()}
    holds = [row.test != "tiling" and _holds(first[row.case], row) for row in rows.itertuples()]
    return rows.drop(columns="labels").assign(holds=holds)


def tables(rows):
    changed, lines = rows[~rows["test"].isin(["none", "tiling"])], []
    if len(changed):
        shares = 100 * changed.groupby("test", sort=False)["holds"].mean()
        lines += [(f"hold when {change}, %", share, 95) for change, share in shares.items()]
    if len(tilings := grouped(rows[rows["test"] == "tiling"], "case", _alone_and_tiled)):
        yield tilings
        same = (tilings["alone"] == tilings["tiled"]).sum()
        lines.append(("tilings with the scene's count", same, len(tilings)))
    yield targets(*lines)


def changed(case, change):
    move, reading = CHANGES[change], dict(case.reading)
    reading["mask"] = move(reading["mask"])
    if change == "transposed" and (spacing := reading["spacing"]):
        reading["spacing"] = (spacing[1], spacing[0], *spacing[2:])
    return replace(case, image=move(case.image), truth=move(case.truth), reading=reading)


def _holds(first, other):
    if not first.found == other.found > 0:
        return False
    expected = CHANGES[other.test](first.labels)
    agreement = count_agreement(other.labels, expected, ignore_label=0, ignore_truth=0)
    return agreement.matched().accuracy >= 0.95


def _tiled(case):
    def mirrored(array):
        margins = [(0, 7 * length) for length in case.truth.shape] + [(0, 0)]
        return np.pad(array, margins[: array.ndim], "symmetric")

    return replace(case, image=mirrored(case.image), truth=mirrored(case.truth))


def _alone_and_tiled(rows):
    return dict(zip(("alone", "tiled"), rows["found"], strict=True))

"""Fit the weights of the search's learned scores, and write them to search/weights.py.

The weights start at the defaults of `Tuning`, so a run does not depend on the last one. They
maximise the expected score of the space and the cut that are chosen, on the real images and on
scenes with other seeds than those reported. The fit is repeated with each fifth of the real sets
left out, and those weights go to held_out.json.
"""

import argparse
import json
import pickle
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from benchmarks.quality import cases
from benchmarks.quality.forest import Forest, trees_of
from benchmarks.quality.held_out import FOLDS, RECORDS, fold_of
from benchmarks.quality.parts.pictures import picture_cases
from benchmarks.quality.trials import workers
from entroseg.search import weights as written
from entroseg.search.score import RULED_OUT, space_score
from entroseg.search.tuning import Tuning

SEEDS = (1, 2, 3, 4, 5)
# What each group of cases weighs in the fit. Within a group, every kind weighs the same.
WEIGHTS = {
    "real": 2.0,
    "synthetic": 3.0,
    "covers": 0.15,
    "mosaics": 0.2,
    "textures": 0.1,
    "shaded": 0.3,
    "brains": 0.05,
    "slices": 0.3,
    "objects": 0.3,
    "pictures": 0.1,
    "rims": 0.1,
}
# The families in which one cover is easily taken for two.
_UNEVEN = ("correlated noise", "textures", "shading")
# These sets are what many users bring, and their truth leaves no doubt.
_STRESSED = {"document": 2, "angiogram": 2, "prague_grey": 4, "prague_colour": 4, "randen": 3}
# The weights of a cut are drawn towards their defaults. This is the play of each.
CUT = {"border": 0.35, "parameters": 28, "single": 2, "rim": 10, "marks_offset": 3, "third": 0.3}
CUT |= dict.fromkeys(
    ("offset", "size", "gain", "contrast", "step", "interleaving", "correlation"), 1
)
SPACE = (
    *("polynomial_field", "median_field", "texture", "saving", "pattern", "variety"),
    *("plain_gain", "plain_covariance", "plain_entropy"),
)
_SPACE_STEPS = 6
_CUT_PULL, _SPACE_PULL = 5e-4, 1e-3
# Choices are soft at first: that has fewer local optima, and rewards a margin.
_CUT_SHARPNESS, _SPACE_SHARPNESS = (3, 6), 6


def tuning_cases():
    groups = {
        "real": cases.real_cases(),
        "synthetic": cases.synthetic_cases(SEEDS),
        "covers": [cases.synthetic_case(f, 1, 3, seed) for f in _UNEVEN for seed in range(6, 14)],
        "mosaics": cases.mosaic_cases(SEEDS[:1]),
        "textures": cases.texture_cases(SEEDS[0], 48),
        "shaded": cases.shaded_cases(SEEDS[0], 20),
        "brains": cases.shaded_brain_cases(SEEDS[0], 6),
        "slices": cases.brain_slice_cases(SEEDS[0]),
        "objects": cases.object_cases(SEEDS[0], 24),
        "pictures": picture_cases(),
        "rims": cases.woven_cases(SEEDS[0], 12),
    }
    rows = []
    for group, members in groups.items():
        kinds = [case.kind for case in members]
        weight = WEIGHTS[group] / max(len(set(kinds)), 1)
        rows += [
            (c, group, weight * _STRESSED.get(c.kind, 1) / kinds.count(c.kind)) for c in members
        ]
    return rows


def fit_weights(forest, weights):
    """Those of a space and those of a cut, in turn."""
    tuning = Tuning()
    for _ in range(2):
        tuning, chances = _fit_spaces(forest, weights, tuning)
        tuning = _fit_cuts(forest, weights, chances, tuning)
    return {name: float(f"{getattr(tuning, name):.3g}") for name in (*CUT, *SPACE)}


def _fit_cuts(forest, weights, spaces, tuning):
    def tuning_at(steps):
        pairs = zip(CUT.items(), steps, strict=True)
        return replace(tuning, **{n: getattr(Tuning, n) + play * step for (n, play), step in pairs})

    def loss(steps, sharpness):
        chances = spaces[..., None] * forest.chances(tuning_at(steps), sharpness)
        return _CUT_PULL * steps @ steps - weights @ (chances * forest.rewards).sum(axis=(1, 2))

    steps, options = np.zeros(len(CUT)), {"maxiter": 20, "eps": 1e-4}
    for sharpness in _CUT_SHARPNESS:
        bounds = [(-5, 5)] * len(CUT)
        steps = minimize(loss, steps, (sharpness,), bounds=bounds, options=options).x
    return tuning_at(steps)


def _fit_spaces(forest, weights, tuning):
    """The tuning, and each space's chance under it. A space's score is linear in its numbers."""

    def tuning_at(numbers):
        return replace(tuning, **dict(zip(SPACE, numbers, strict=True)))

    def scores(numbers):
        return space_score(forest.statistics, forest.intensity, tuning_at(numbers))

    def odds(numbers):
        return -_SPACE_SHARPNESS * (scores(numbers) + RULED_OUT * ~allowed)

    def loss(numbers):
        return pulls @ numbers**2 - weights @ (softmax(odds(numbers), 1) * rewards).sum(axis=1)

    rewards = (forest.chances(tuning, _CUT_SHARPNESS[-1]) * forest.rewards).sum(axis=2)
    allowed, units = forest.allowed, np.eye(len(SPACE))
    terms = [(scores(unit) - scores(0 * unit))[allowed] for unit in units]
    pulls = _SPACE_PULL * np.array([term[np.abs(term) > 1e-9].var() for term in terms])
    numbers = np.array([getattr(tuning, name) for name in SPACE])
    for _ in range(_SPACE_STEPS):  # One long step could reach weights that never choose a space.
        bounds = np.column_stack([numbers - 0.15, numbers + 0.15])
        numbers = minimize(loss, numbers, bounds=bounds, options={"maxiter": 15}).x
    return tuning_at(numbers), softmax(odds(numbers), 1)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality.tune", description=__doc__)
    parser.add_argument(
        "--trees", type=Path, help="keep the trees in this file, or take them from it"
    )
    parser.add_argument("-j", "--workers", type=int, default=2)
    options, rows = parser.parse_args(), tuning_cases()
    with workers(options.workers) as pool:
        if options.trees and options.trees.exists():
            trees = pickle.loads(options.trees.read_bytes())
        else:
            trees = list(pool.map(trees_of, rows))
        if options.trees:
            options.trees.write_bytes(pickle.dumps(trees))
        weights = np.array([weight for _, _, weight in rows])
        sets = {case.kind for case in cases.real_cases()}
        folds = np.array([fold_of(case.kind) if case.kind in sets else -1 for case, _, _ in rows])
        without = [weights * (folds != fold) for fold in range(FOLDS)]
        fitted, *held_out = pool.map(partial(fit_weights, Forest(trees)), [weights, *without])
    RECORDS.write_text(json.dumps(held_out, indent=1) + "\n")
    lines = "".join(f'    "{name}": {value},\n' for name, value in fitted.items())
    heading = '"""Written by `python -m benchmarks.quality.tune`. Do not edit."""'
    Path(written.__file__).write_text(f"{heading}\n\nWEIGHTS = {{\n{lines}}}\n")
    print(lines)


if __name__ == "__main__":
    main()

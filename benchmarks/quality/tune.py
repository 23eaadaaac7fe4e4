"""Fit the numbers of search/tuning.py, and print them.

The criterion's numbers are fitted to the trees of the real images and of scenes with other seeds
than those reported: they maximise the expected score of the cut that is chosen. The fit is repeated
with each fifth of the real sets left out, and those records go to held_out.json. The trees depend
on the present numbers, so after pasting the result into tuning.py, judge it with the benchmark.
"""

import argparse
import json
import pickle
from dataclasses import asdict, fields, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from benchmarks.quality import cases
from benchmarks.quality.forest import Forest, trees_of
from benchmarks.quality.held_out import FOLDS, RECORDS, fold_of
from benchmarks.quality.parts.pictures import picture_cases
from benchmarks.quality.parts.stability import changed
from benchmarks.quality.trials import Trial, segmented, workers
from entroseg.search.score import space_score
from entroseg.search.tuning import TUNED

SEEDS = (1, 2)
# What each group of cases weighs in the fit. Within a group, every kind weighs the same.
WEIGHTS = {
    "real": 0.5,
    "cropped": 0.5,
    "synthetic": 1.5,
    "covers": 0.1,
    "mosaics": 0.12,
    "textures": 0.1,
    "shaded": 0.3,
    "brains": 0.04,
    "pictures": 0.1,
}
# The families in which one cover is easily taken for two.
_UNEVEN = ("correlated noise", "textures", "shading")
# These sets are what many users bring, and their truth leaves no doubt.
_STRESSED = {"document": 2, "angiogram": 2, "prague_grey": 8, "randen": 3}
# The numbers of a cut start here, and are drawn towards here: each one's value and its play.
CUT = {
    "border": (2, 0.35),
    "parameters": (150, 28),
    "offset": (-5, 1),
    "size": (3, 1),
    "gain": (4, 1),
    "contrast": (0.5, 1),
    "step": (1.5, 1),
    "interleaving": (-3, 1),
    "correlation": (-1.5, 1),
    "texture_offset": (0, 1),
    "exact": (2, 0.4),
    "single": (1.5, 0.3),
}
# Those of a space start at 0, and all but the first three are drawn towards it.
SPACE = (
    "polynomial_field",
    "median_field",
    "texture",
    "roughness",
    "marks",
    "persistence",
    "pattern",
    "variety",
    "plain_gain",
    "plain_lasting",
    "plain_entropy",
)
# What it is worth that an image keeps its count when it is cropped.
_STEADINESS = 0.12
_CUT_PULL, _SPACE_PULL = 5e-4, 1e-2
# Choices are soft at first: that has fewer local optima, and rewards a margin.
_CUT_SHARPNESS, _SPACE_SHARPNESS = (3, 6), 14


def tuning_cases():
    groups = {
        "real": cases.real_cases(),
        "cropped": [changed(case, "cropped") for case in cases.real_cases()],
        "synthetic": cases.synthetic_cases(SEEDS),
        "covers": [cases.synthetic_case(f, 1, 3, seed) for f in _UNEVEN for seed in range(3, 11)],
        "mosaics": cases.mosaic_cases(SEEDS),
        "textures": cases.texture_cases(SEEDS[0], 48),
        "shaded": cases.shaded_cases(SEEDS[0], 20),
        "brains": cases.shaded_brain_cases(SEEDS[0], 6),
        "pictures": picture_cases(),
    }
    rows = []
    for group, members in groups.items():
        kinds = [case.kind for case in members]
        weight = WEIGHTS[group] / max(len(set(kinds)), 1)
        rows += [
            (c, group, weight * _STRESSED.get(c.kind, 1) / kinds.count(c.kind)) for c in members
        ]
    return rows


def fit_criterion(forest, groups, weights):
    """The numbers of a space and those of a cut, in turn."""
    tuning = replace(TUNED, **{name: start for name, (start, _) in CUT.items()})
    for _ in range(2):
        tuning, chances = _fit_spaces(forest, weights, tuning)
        tuning = _fit_cuts(forest, groups, weights, chances, tuning)
    return {name: float(f"{getattr(tuning, name):.3g}") for name in (*CUT, *SPACE)}


def _fit_cuts(forest, groups, weights, spaces, tuning):
    def tuning_at(steps):
        pairs = zip(CUT.items(), steps, strict=True)
        return replace(tuning, **{name: x + play * step for (name, (x, play)), step in pairs})

    def loss(steps, sharpness):
        chances = spaces[..., None] * forest.chances(tuning_at(steps), sharpness)
        expected = weights @ (chances * forest.rewards).sum(axis=(1, 2))
        whole, cropped = (chances[groups == name].sum(axis=1) for name in ("real", "cropped"))
        agreement = weights[groups == "real"] @ (whole * cropped).sum(axis=1)
        return _CUT_PULL * steps @ steps - expected - _STEADINESS * agreement

    steps, options = np.zeros(len(CUT)), {"maxiter": 20, "eps": 1e-4}
    for sharpness in _CUT_SHARPNESS:
        bounds = [(-5, 5)] * len(CUT)
        steps = minimize(loss, steps, (sharpness,), bounds=bounds, options=options).x
    return tuning_at(steps)


def _fit_spaces(forest, weights, tuning):
    """The tuning, and each space's chance under it. A space's length is linear in its numbers."""

    def tuning_at(numbers):
        return replace(tuning, **dict(zip(SPACE, numbers, strict=True)))

    def lengths(numbers):
        return space_score(forest.statistics, forest.intensity, tuning_at(numbers))

    def odds(numbers):
        return -_SPACE_SHARPNESS * lengths(numbers)

    def ranking_loss(numbers):
        """Of the best space against each other one. It is convex, so it needs no good start."""
        ahead = np.take_along_axis(odds(numbers), rewards.argmax(axis=1)[:, None], 1) - odds(
            numbers
        )
        regrets = rewards.max(axis=1, keepdims=True) - rewards
        return pulls @ numbers**2 + weights @ (regrets * np.logaddexp(0, -ahead)).sum(axis=1)

    def loss(numbers):
        return pulls @ numbers**2 - weights @ (softmax(odds(numbers), 1) * rewards).sum(axis=1)

    rewards = (forest.chances(tuning, _CUT_SHARPNESS[-1]) * forest.rewards).sum(axis=2)
    numbers = np.zeros(len(SPACE))
    terms = [lengths(unit) - lengths(numbers) for unit in np.eye(len(SPACE))]
    pulls = _SPACE_PULL * np.array([term[np.abs(term) > 1e-9].var() for term in terms])
    numbers = minimize(loss, minimize(ranking_loss, numbers).x).x
    return tuning_at(numbers), softmax(odds(numbers), 1)


def fit_field(pool, rows):
    """Move each of the other numbers down and up, and keep a clear gain. It takes many minutes."""
    rows = [row for row in rows if row[0].truth is not None]

    def total(tuning):
        trials = [
            Trial(c, partial(segmented, classes=c.classes, tuning=tuning)) for c, _, _ in rows
        ]
        scores = zip(rows, pool.map(Trial.run, trials), strict=True)
        return np.average([row["iou"] for _, row in scores], weights=[w for _, _, w in rows])

    best, most = TUNED, total(TUNED)
    print(f"As they are: {most:.3f}", flush=True)
    for name in (field.name for field in fields(TUNED) if field.name not in (*CUT, *SPACE)):
        value = getattr(best, name)
        for factor in (0.7, 1.4):
            limit = 0.98 if name == "whitening" else np.inf
            tried = replace(best, **{name: min(value * factor, limit)})
            if (score := total(tried)) > most + 0.005:
                best, most = tried, score
            print(f"{name} = {getattr(tried, name):.3g}: {score:.3f}", flush=True)
    return {name: value for name, value in asdict(best).items() if name not in (*CUT, *SPACE)}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality.tune", description=__doc__)
    parser.add_argument("--field", type=int, metavar="N", help="fit the others, on every Nth case")
    parser.add_argument(
        "--trees", type=Path, help="keep the trees in this file, or take them from it"
    )
    parser.add_argument("--no-folds", action="store_true", help="leave held_out.json as it is")
    options, rows = parser.parse_args(), tuning_cases()
    with workers(2) as pool:
        if options.field:
            return print(json.dumps(fit_field(pool, rows[:: options.field]), indent=1))
        if options.trees and options.trees.exists():
            trees = pickle.loads(options.trees.read_bytes())
        else:
            trees = list(pool.map(trees_of, rows))
        if options.trees:
            options.trees.write_bytes(pickle.dumps(trees))
        weights = np.array([weight for _, _, weight in rows])
        sets = {case.kind for case in cases.real_cases()}
        folds = np.array([fold_of(case.kind) if case.kind in sets else -1 for case, _, _ in rows])
        without = [weights * (folds != fold) for fold in range(0 if options.no_folds else FOLDS)]
        fit = partial(fit_criterion, Forest(trees), np.array([group for _, group, _ in rows]))
        fitted, *held_out = pool.map(fit, [weights, *without])
    if held_out:
        RECORDS.write_text(json.dumps(held_out, indent=1) + "\n")
    print(json.dumps(fitted, indent=1))


if __name__ == "__main__":
    main()

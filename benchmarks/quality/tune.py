"""Fit the numbers of selection/tuning.py, and print them.

The criterion's numbers are fitted to the trees of the real images and of scenes with other seeds
than those reported: they maximise the expected score of the cut that is chosen. The fit is repeated
with each fifth of the real sets left out, and those records go to held_out.json. The trees depend
on the present numbers, so paste the result into tuning.py and run again until it holds still.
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
from benchmarks.quality.held_out import FOLDS, RECORDS, fold_of
from benchmarks.quality.parts.pictures import picture_cases
from benchmarks.quality.trials import Trial, scored, segmented, workers
from entroseg import Settings
from entroseg.fitting.candidates import search_spaces
from entroseg.fitting.cuts import fit_level
from entroseg.fitting.orientation import upright
from entroseg.fitting.sample import draw_sample
from entroseg.fitting.spaces import Spaces
from entroseg.selection.criterion import (
    Design,
    Levels,
    Survey,
    cut_lengths,
    pair_scores,
    space_length,
)
from entroseg.selection.pairs import Pairs
from entroseg.selection.tuning import TUNED
from entroseg.source import as_source, as_volume

SEEDS = (1, 2)
# What each group of cases weighs in the fit. Within a group, every kind weighs the same.
WEIGHTS = {
    "real": 1.0,
    "synthetic": 2.0,
    "covers": 0.1,
    "mosaics": 0.5,
    "textures": 0.08,
    "shaded": 0.25,
    "pictures": 0.2,
}
# The families in which one cover is easily taken for two.
_UNEVEN = ("correlated noise", "textures", "shading")
# These sets are what many users bring, and their truth leaves no doubt.
_STRESSED = {"document": 3, "angiogram": 2, "prague_grey": 2}
# Every fit starts here, and is drawn towards here: for each number, its value and its play.
START = {
    "border": (1.5, 0.3),
    "parameters": (130, 20),
    "offset": (-3, 1),
    "size": (2.5, 1),
    "gain": (2.5, 1),
    "contrast": (0.5, 1),
    "step": (1, 1),
    "interleaving": (-2, 1),
    "correlation": (-1.5, 1),
    "texture_offset": (0, 1),
    "lasting": (0.4, 0.1),
    "exact": (2.5, 0.3),
    "single": (1, 0.2),
    "unexplained": (0.4, 0.2),
    "entropy": (0.3, 0.1),
    "roughness": (2, 1),
    "other_scale": (0.1, 0.1),
    "polynomial_field": (0.2, 0.1),
    "marks": (1.5, 0.3),
    "median_field": (0.5, 0.1),
    "texture": (0, 0.2),
}
_POSITIVE = ("border", "parameters")
_COUNTS, _WEAKEST_PAIRS, _PULL = 16, 2, 3e-4
# A soft choice first: it has fewer local optima, and rewards a margin.
_SHARPNESS = (6, 12)


def tuning_cases():
    groups = {
        "real": cases.real_cases(),
        "synthetic": cases.synthetic_cases(SEEDS),
        "covers": [cases.synthetic_case(f, 1, 3, seed) for f in _UNEVEN for seed in range(3, 11)],
        "mosaics": cases.mosaic_cases(SEEDS),
        "textures": cases.texture_cases(SEEDS[0], 48),
        "shaded": cases.shaded_cases(SEEDS[0], 20),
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


def reward(case, group, found, given):
    """From the scores of the cut that was found, and of the same tree at the true count."""
    if group in ("real", "textures"):
        return 0.6 * found["iou"] + 0.4 * given["iou"]
    return found["right"] if case.truth is None else (found["right"] + found["accuracy"]) / 2


def trees_of(row):
    """For each space: its design, its survey, and each level's weakest pairs and reward."""
    case, group, _ = row
    source, turn = upright(as_source(case.image, **case.reading))
    sample, brief = draw_sample([source]), Settings(max_iterations=4)
    truth = None
    if case.truth is not None:  # Unlabelled wraps to 0, as the gaps between patches are.
        turned = as_volume(turn.applied(case.truth + np.uint8(1)))
        parts = [turned[patch.window][sample.sites(patch)] for patch in sample.patches]
        truth = sample.mosaic(parts) - np.uint8(1)
    on_sample, trees = replace(case, truth=truth), []
    for rival in search_spaces(Spaces(sample, [source], TUNED), Settings()):

        def score(count, rival=rival):
            partition = rival.tree.partition(count)
            if group == "real" and count in (2, 3, 4, case.classes):
                partition = fit_level(rival, partition.n_classes, brief)[1]
            return scored(on_sample, rival.space.pixel_labels(partition))

        given, levels = score(case.classes), {}
        for count, level in rival.tree.levels.items():
            weakest = np.resize(np.argsort(level.scores)[:_WEAKEST_PAIRS], _WEAKEST_PAIRS)
            pairs = {k: v[weakest] for k, v in vars(level.pairs).items()} if count > 1 else None
            found = given if count == case.classes else score(count)
            levels[count] = pairs, level.lasting, reward(case, group, found, given)
        trees.append((rival.space.design, rival.tree.survey, levels))
    return trees


class Forest:
    """The trees of all cases, in arrays that the criterion takes at once."""

    def __init__(self, trees_by_case):
        shape = (len(trees_by_case), max(map(len, trees_by_case)), _COUNTS)
        self.rewards, self.lasting = np.full(shape, np.nan), np.ones(shape)
        surveys, designs = (np.zeros((len(fields(x)), *shape[:2], 1)) for x in (Survey, Design))
        places, pairs = [], []
        for case, trees in enumerate(trees_by_case):
            for space, (design, survey, levels) in enumerate(trees):
                designs[:, case, space, 0] = list(asdict(design).values())
                surveys[:, case, space, 0] = list(asdict(survey).values())
                for count, (weakest, lasting, gained) in levels.items():
                    if count > _COUNTS:
                        continue
                    at = case, space, count - 1
                    self.rewards[at], self.lasting[at] = gained, lasting
                    if weakest:
                        places.append(at)
                        pairs.append(weakest)
        self.places, self.design = tuple(np.transpose(places)), Design(*designs)
        self.pairs = Pairs(*(np.array([p[f.name] for p in pairs]) for f in fields(Pairs)))
        self.survey = Survey(*surveys)
        self.excess = np.full(shape, np.nan)
        self.excess[self.places] = self.pairs.excess.min(axis=1)
        self.pair_design = Design(*designs[:, *self.places[:2]])
        self.exists = np.isfinite(self.rewards).reshape(len(trees_by_case), -1)
        self.rewards = np.nan_to_num(self.rewards).reshape(self.exists.shape)

    def chances(self, tuning, sharpness):
        """Of each cut: a soft choice, so that the reward has a gradient."""
        weakest = np.full(self.lasting.shape, np.nan)
        weakest[self.places] = pair_scores(self.pairs, self.pair_design, tuning).min(axis=1)
        lengths = cut_lengths(
            Levels(weakest, self.excess, self.lasting), self.design, self.survey, tuning
        )
        lengths += space_length(self.design, self.survey, tuning)
        return softmax(
            np.where(self.exists, -sharpness * lengths.reshape(self.exists.shape), -1e3), 1
        )


def fit_criterion(forest, weights):
    def tuning_at(steps):
        pairs = zip(START.items(), steps, strict=True)
        return replace(
            TUNED, **{name: start + play * step for (name, (start, play)), step in pairs}
        )

    def loss(steps, sharpness):
        expected = (forest.chances(tuning_at(steps), sharpness) * forest.rewards).sum(axis=1)
        return _PULL * steps @ steps - weights @ expected

    least = [-0.9 * start / play if k in _POSITIVE else None for k, (start, play) in START.items()]
    bounds, options = [(low, None) for low in least], {"maxiter": 35, "eps": 1e-4}
    steps = np.zeros(len(START))
    for sharpness in _SHARPNESS:
        steps = minimize(loss, steps, (sharpness,), bounds=bounds, options=options).x
    fitted = tuning_at(steps)
    return {name: float(f"{getattr(fitted, name):.3g}") for name in START}


def fit_field(pool, rows):
    """Move each of the other numbers down and up, and keep a clear gain. It takes many minutes."""

    def total(tuning):
        trials = [
            Trial(c, partial(segmented, classes=c.classes, tuning=tuning)) for c, _, _ in rows
        ]
        scores = zip(rows, pool.map(Trial.run, trials), strict=True)
        return np.average([row["iou"] for _, row in scores], weights=[w for _, _, w in rows])

    best, most = TUNED, total(TUNED)
    for name in (field.name for field in fields(TUNED) if field.name not in START):
        value = getattr(best, name)
        for factor in (0.7, 1.4):
            limit = 0.98 if name in ("whitening", "texture_pooling") else np.inf
            tried = replace(best, **{name: min(value * factor, limit)})
            if (score := total(tried)) > most + 0.005:
                best, most = tried, score
            print(f"{name} = {getattr(tried, name):.3g}: {score:.3f}", flush=True)
    return {name: value for name, value in asdict(best).items() if name not in START}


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
        folds = np.array([fold_of(case.kind) if group == "real" else -1 for case, group, _ in rows])
        without = [weights * (folds != fold) for fold in range(0 if options.no_folds else FOLDS)]
        fitted, *held_out = pool.map(partial(fit_criterion, Forest(trees)), [weights, *without])
    if held_out:
        RECORDS.write_text(json.dumps(held_out, indent=1) + "\n")
    print(json.dumps(fitted, indent=1))


if __name__ == "__main__":
    main()

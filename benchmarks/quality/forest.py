"""The tree of every space of every tuning case, with what each cut would score."""

from dataclasses import asdict, fields, replace

import numpy as np
from scipy.special import softmax

from benchmarks.quality.trials import scored
from entroseg import Settings
from entroseg.sampling.orientation import upright
from entroseg.sampling.patches import sample_patches
from entroseg.sampling.prepared import prepared
from entroseg.search.candidates import refined, score_spaces
from entroseg.search.cuts import fit_level
from entroseg.search.pairs import Pairs
from entroseg.search.score import (
    IntensityStatistics,
    SpaceStatistics,
    cut_scores,
    leaves_marks,
    pair_scores,
)
from entroseg.search.spaces import Spaces
from entroseg.search.tuning import Tuning
from entroseg.source import as_source, as_volume

_COUNTS = 16
_BY_OVERLAP = ("real", "textures", "brains", "objects")
# The overlap hardly minds a class in ten pieces, but a user does.
_MISCOUNT = 0.1


def reward(case, group, found, given):
    """From the scores of the cut that was found, and of the same tree at the true count."""
    if group in _BY_OVERLAP:
        miscount = abs(np.log(max(found["found"], 1) / case.classes))
        return (found["iou"] + given["iou"]) / 2 - _MISCOUNT * miscount
    return found["right"] if case.truth is None else (found["right"] + found["accuracy"]) / 2


def trees_of(row):
    """For each space: what the criterion reads of it and of each level, and each level's reward."""
    case, group, _ = row
    source, preparation = prepared(as_source(case.image, **case.reading), Settings())
    source, turn = upright(preparation.searched(source))
    sample, brief = sample_patches([source]), Settings(max_iterations=8)
    truth = None
    if case.truth is not None:  # Unlabelled wraps to 0, as the gaps between patches are.
        turned = as_volume(turn.applied(case.truth + np.uint8(1)))
        parts = [turned[patch.window][sample.sites(patch)] for patch in sample.patches]
        truth = sample.mosaic(parts) - np.uint8(1)
    on_sample, trees = replace(case, truth=truth), []
    spaces = Spaces(sample, [source], "auto", Tuning())
    rivals = score_spaces(spaces, Settings())[0]
    intensity = rivals[0].tree.intensity
    for first in rivals:
        fails = first.statistics.median and not leaves_marks(first.statistics)
        if fails or (rival := refined(spaces, first)) is None:
            trees.append((first.statistics, intensity, 0, {1: (None, 0)}))
            continue

        def score(count, rival=rival):
            partition = rival.tree.partition(count)
            if group in _BY_OVERLAP and count in (2, 3, 4, case.classes):
                partition = fit_level(rival, partition.n_classes, brief)[1]
            return scored(on_sample, rival.space.pixel_labels(partition))

        given, levels = score(case.classes), {}
        for count, level in rival.tree.levels.items():
            found = given if count == case.classes else score(count)
            pair = level.pairs[level.pairs.weakest] if count > 1 else None
            levels[count] = pair, reward(case, group, found, given)
        trees.append((rival.statistics, intensity, rival.long_range_variance, levels))
    if spaces.plain.is_featureless:
        trees.append((SpaceStatistics(texture=1), intensity, 0, {1: (None, 0)}))
    return trees


class Forest:
    """The trees of all cases, in (case, space, count) arrays that the criterion takes at once."""

    def __init__(self, trees_by_case):
        shape = (*np.shape([[0] * len(trees) for trees in trees_by_case]), _COUNTS)

        def gathered(place):
            rows = [[list(asdict(t[place]).values()) for t in trees] for trees in trees_by_case]
            return np.moveaxis(np.array(rows, float), -1, 0)

        self.statistics, self.intensity = (
            SpaceStatistics(*gathered(0)),
            IntensityStatistics(*gathered(1)),
        )
        self.long_range_variance = np.array(
            [[[tree[2]] for tree in trees] for trees in trees_by_case]
        )
        self.rewards, places, pairs = np.full(shape, np.nan), [], []
        for case, space in np.ndindex(shape[:2]):
            for count, (pair, gained) in trees_by_case[case][space][3].items():
                if count <= _COUNTS:
                    at = case, space, count - 1
                    self.rewards[at] = gained
                    if pair:
                        places.append(at)
                        pairs.append(vars(pair))
        self.places = tuple(np.transpose(places))
        self.pairs = Pairs(*(np.array([p[f.name] for p in pairs]) for f in fields(Pairs)))
        self.spaces_of_pairs = SpaceStatistics(*gathered(0)[:, *self.places[:2]])
        self.allowed = np.nan_to_num(self.rewards).any(axis=2)
        self.exists, self.rewards = np.isfinite(self.rewards), np.nan_to_num(self.rewards)

    def chances(self, tuning, sharpness):
        """Of each cut of a tree: a soft choice, so that the reward has a gradient."""
        splits = np.full(self.rewards.shape, np.nan)
        uneven = self.long_range_variance[*self.places[:2], 0]
        splits[self.places] = pair_scores(self.pairs, self.spaces_of_pairs, uneven, tuning)
        lengths = cut_scores(splits, self.long_range_variance, tuning)
        return softmax(np.where(self.exists, -sharpness * lengths, -1e3), axis=2)

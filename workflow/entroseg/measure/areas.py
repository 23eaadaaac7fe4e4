"""Areas and accuracies from a stratified sample of points, with their 95% intervals.

The estimators are those of Olofsson and others (2014), "Good practices for estimating area and
assessing accuracy of land change", Remote Sensing of Environment 148. The strata are the
map's classes.
"""

from typing import NamedTuple

import numpy as np

_Z = 1.96
_LEAST_POINTS = 50


class Estimate(NamedTuple):
    """Each is a value above its margin. The last three have a column for each class."""

    accuracy: np.ndarray
    area: np.ndarray
    users_accuracy: np.ndarray
    producers_accuracy: np.ndarray


def stratified_estimate(counts: np.ndarray, mapped: np.ndarray) -> Estimate:
    """`counts` has the points by mapped class (rows) and true class (columns), in one order.

    `mapped` is each class's area in the map. A class with no point is taken as mapped. One with
    fewer than two has no variance of its own, and gets the largest that a share can have.
    """
    points, shares = counts.sum(axis=1, keepdims=True), _shares(counts)
    variances = np.where(points > 1, shares * (1 - shares) / np.maximum(points - 1, 1), 0.25)
    areas, spread = mapped[:, None] * shares, mapped[:, None] ** 2 * variances
    true, right, own = areas.sum(axis=0), areas.diagonal(), spread.diagonal()
    with np.errstate(invalid="ignore", divide="ignore"):
        found = right / true
        missed = spread.sum(axis=0) - own
        found_variance = ((1 - found) ** 2 * own + found**2 * missed) / true**2
    unseen = np.where(points[:, 0], 0, np.nan)
    pairs = (
        (right.sum() / mapped.sum(), own.sum() / mapped.sum() ** 2),
        (true, spread.sum(axis=0)),
        (shares.diagonal() + unseen, variances.diagonal() + unseen),
        (found, found_variance),
    )
    return Estimate(*(np.array([value, _Z * np.sqrt(variance)]) for value, variance in pairs))


def area_limits(counts: np.ndarray, mapped: np.ndarray) -> np.ndarray:
    """The lower and upper 95% limits of each area, which hold for rare classes too.

    A margin takes a share that no point showed as surely 0. Here each share has its Jeffreys
    interval, and the distances to their ends are added in quadrature, on each side apart.
    """
    from scipy.special import betaincinv

    others, shares = counts.sum(axis=1, keepdims=True) - counts, _shares(counts)
    low = np.where(counts, betaincinv(counts + 0.5, others + 0.5, 0.025), 0)
    high = np.where(others, betaincinv(counts + 0.5, others + 0.5, 0.975), 1)
    below, above = (np.sqrt(mapped**2 @ (end - shares) ** 2) for end in (low, high))
    return mapped @ shares + np.array([-below, above])


def _shares(counts: np.ndarray) -> np.ndarray:
    points = counts.sum(axis=1, keepdims=True)
    return np.where(points, counts / np.maximum(points, 1), np.eye(len(counts)))


def allocate(total: int, pixels: np.ndarray) -> np.ndarray:
    """Points for each class: 50 if the total allows, and the rest in proportion to its pixels."""
    least = np.minimum(pixels, min(_LEAST_POINTS, total // int(np.count_nonzero(pixels))))
    room = (pixels - least).astype(float)
    rest = min(total - least.sum(), room.sum())
    ends = np.rint(np.cumsum(room) * rest / max(room.sum(), 1))
    return least + np.diff(ends, prepend=0).astype(int)

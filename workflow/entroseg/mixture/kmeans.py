"""k-means that starts by bisection, and so needs no seed."""

from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32, greater, lesser
from entroseg.compiled.kernel import kernel
from entroseg.models.moments import class_moments

_POINTS = 6000
_EXTREMES = 20
_ITERATIONS = 3


def kmeans(planes: np.ndarray, valid: np.ndarray, count: int) -> np.ndarray:
    """Labels up to `count` for float32 (features, *shape) planes, and 0 where they do not count."""
    flat = planes.reshape(len(planes), -1)
    points = flat.take(_thinned(flat, np.flatnonzero(valid)), axis=1)
    labels, centres = np.ones(points.shape[1], np.uint8), np.zeros((1, len(flat)))
    while len(centres) < count:
        moments = class_moments(points, labels, len(centres))
        variances, axes = np.linalg.eigh(moments.covariances)
        widest = variances[:, -1].clip(0)
        due = np.argsort(-moments.sizes * widest, kind="stable")
        due = due[: min(count - len(centres), max(len(centres) // 3, 1))]
        steps = axes[due, :, -1] * np.sqrt(widest[due, None])
        centres = np.concatenate([moments.means, moments.means[due] + steps])
        centres[due] -= steps
        _lloyd(points, centres, _ITERATIONS * (3 if len(centres) == count else 1), labels)
    labels = np.empty(valid.size, np.uint8)
    _lloyd(flat, centres, 0, labels)
    return labels.reshape(valid.shape) * valid


def _thinned(flat: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """Evenly spread sites, and the most extreme ones, which may be all there is of a rare class."""
    if (step := len(sites) // _POINTS | 1) == 1:
        return sites
    lengths = np.einsum("an,an->n", flat, flat)[sites]
    extreme = lengths > np.partition(lengths, -_EXTREMES)[-_EXTREMES]
    return np.concatenate([sites[::step], sites[extreme]])


@kernel
def _lloyd(points: Any, centres: Any, iterations: Any, labels: Any) -> None:
    """Move the centres `iterations` times, and leave each point's nearest in `labels`."""
    run = 1024
    features, count = points.shape
    distance, least, nearest = np.empty(run, f32), np.empty(run, f32), np.empty(run, f32)
    for done in range(iterations + 1):
        for start in range(0, count, run):
            length = min(run, count - start)
            least[:], nearest[:] = np.inf, 1
            for k in range(len(centres)):
                distance[:], label = 0, f32(k + 1)
                for a in range(features):
                    row, centre = points[a, start:], f32(centres[k, a])
                    for i in range(length):
                        distance[i] += (row[i] - centre) * (row[i] - centre)
                for i in range(length):
                    nearest[i] = greater(nearest[i], label if distance[i] < least[i] else f32(0))
                    least[i] = lesser(least[i], distance[i])
            into = labels[start:]
            for i in range(length):
                into[i] = np.int32(nearest[i])
        if done < iterations:
            sums = np.zeros((len(centres) + 1, features + 1))
            for i in range(count):
                sums[labels[i], features] += 1
                for a in range(features):
                    sums[labels[i], a] += points[a, i]
            for k in range(len(centres)):
                for a in range(features if sums[k + 1, features] > 0 else 0):
                    centres[k, a] = sums[k + 1, a] / sums[k + 1, features]

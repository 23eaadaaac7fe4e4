"""k-means that starts by bisection, and so needs no seed."""

from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import RUN, f32, greater, lesser
from entroseg.compiled.kernel import kernel, unrolled
from entroseg.models.moments import class_moments

_POINTS = 6000
_EXTREMES = 20
_ITERATIONS = 3


def kmeans(planes: np.ndarray, valid: np.ndarray, count: int) -> np.ndarray:
    """Labels up to `count` for float32 (features, *shape) planes, and 0 where they do not count."""
    flat = planes.reshape(len(planes), -1)
    points = flat.take(_thinned(flat, np.flatnonzero(valid)), axis=1)
    labels, centres = np.ones(points.shape[1], np.uint8), np.zeros((1, len(flat)))
    features = unrolled(len(flat))
    while len(centres) < count:
        moments = class_moments(points, labels, len(centres))
        variances, axes = np.linalg.eigh(moments.covariances)
        widest = variances[:, -1].clip(0)
        due = np.argsort(-moments.sizes * widest, kind="stable")
        due = due[: min(count - len(centres), max(len(centres) // 3, 1))]
        steps = axes[due, :, -1] * np.sqrt(widest[due, None])
        centres = np.concatenate([moments.means, moments.means[due] + steps])
        centres[due] -= steps
        _lloyd(points, features, centres, _ITERATIONS * (3 if len(centres) == count else 1), labels)
    labels = np.empty(valid.size, np.uint8)
    _lloyd(flat, features, centres, 0, labels)
    return labels.reshape(valid.shape) * valid


def _thinned(flat: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """Evenly spread sites, and the most extreme ones, which may be all there is of a rare class."""
    if (step := len(sites) // _POINTS | 1) == 1:
        return sites
    lengths = np.einsum("an,an->n", flat, flat)[sites]
    extreme = lengths > np.partition(lengths, -_EXTREMES)[-_EXTREMES]
    return np.concatenate([sites[::step], sites[extreme]])


@kernel
def _lloyd(points: Any, features: Any, centres: Any, iterations: Any, labels: Any) -> None:
    """Move the centres `iterations` times, and leave each point's nearest in `labels`."""
    count, side = points.shape[1], len(features) + 1
    least, nearest, centre = np.empty(RUN, f32), np.empty(RUN, f32), np.empty(len(features), f32)
    for done in range(iterations + 1):
        for start in range(0, count, RUN):
            length, first = np.uint64(min(RUN, count - start)), np.uint64(start)
            for i in range(length):
                least[i], nearest[i] = np.inf, 1
            for k in range(len(centres)):
                label = f32(k + 1)
                for a in range(len(features)):
                    centre[a] = centres[k, a]
                for i in range(length):
                    distance = f32(0)
                    for a in range(len(features)):
                        offset = points[a, first + i] - centre[a]
                        distance += offset * offset
                    nearest[i] = greater(nearest[i], label if distance < least[i] else f32(0))
                    least[i] = lesser(least[i], distance)
            for i in range(length):
                labels[first + i] = np.int32(nearest[i])
        if done < iterations:
            sums = np.zeros((len(centres) + 1, side))
            for i in range(count):
                own = labels[i]
                sums[own, len(features)] += 1
                for a in range(len(features)):
                    sums[own, a] += points[a, i]
            for k in range(len(centres)):
                for a in range(len(features) if sums[k + 1, len(features)] > 0 else 0):
                    centres[k, a] = sums[k + 1, a] / sums[k + 1, len(features)]

"""The values that a model has seen, as a few balls. A region outside them all is unclassified."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from entroseg.compiled.arithmetic import f32, flat, greater, lesser
from entroseg.compiled.kernel import kernel, unrolled
from entroseg.features.arrays import Array
from entroseg.mixture.kmeans import kmeans
from entroseg.models.moments import class_moments

_BALLS, _MOST_BALLS = 12, 512
# A ball's radius: its own deviations, the image's deviations, and its distance from the mean.
_RADIUS = 5.0, 1.0, 0.4


@dataclass(frozen=True, eq=False)
class Support:
    centres: Array  # (balls, features)
    radii: Array

    @classmethod
    def of(cls, points: np.ndarray, count: int = _BALLS) -> Self:
        """Around float32 (features, N) points."""
        count = min(count, points.shape[1])
        moments = class_moments(points, kmeans(points, np.ones(len(points.T), bool), count), count)
        moments = moments[moments.sizes > 0]
        spreads = np.sqrt(np.trace(moments.covariances, axis1=1, axis2=2).clip(0))
        distances = np.linalg.norm(moments.means, axis=1)
        return cls(moments.means, _RADIUS[0] * spreads + _RADIUS[1] + _RADIUS[2] * distances)

    def __add__(self, other: "Support") -> Self:
        centres, radii = np.vstack([self.centres, other.centres]), np.r_[self.radii, other.radii]
        return replace(self, centres=centres[-_MOST_BALLS:], radii=radii[-_MOST_BALLS:])

    def excludes(self, values: np.ndarray) -> np.ndarray:
        """Where float32 (features, *shape) values lie in no ball."""
        order = np.argsort(np.linalg.norm(self.centres, axis=1) - self.radii)
        centres, limits = self.centres[order].astype(f32), (self.radii[order] ** 2).astype(f32)
        outside = np.empty(values.shape[1:], bool)
        _outside(flat(values), unrolled(len(values)), centres, limits, outside.reshape(-1))
        return outside


@kernel
def _outside(values: Any, features: Any, centres: Any, limits: Any, outside: Any) -> None:
    """Most runs of pixels lie in the first ball or two, and skip the rest."""
    run = 256
    least = np.empty(run, f32)
    for start in range(0, len(outside), run):
        length, first = np.uint64(min(run, len(outside) - start)), np.uint64(start)
        for i in range(run):
            least[i] = 1
        for ball in range(len(limits)):
            worst = f32(0)
            for i in range(length):
                excess = -limits[ball]
                for a in range(len(features)):
                    offset = values[a, first + i] - centres[ball, a]
                    excess += offset * offset
                least[i] = excess = lesser(least[i], excess)
                worst = greater(worst, excess)
            if worst == 0:
                break
        for i in range(length):
            outside[first + i] = least[i] > 0

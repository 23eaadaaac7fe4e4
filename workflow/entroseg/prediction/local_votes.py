"""On a painted image, a stroke that the classifier gets wrong moves the pixels like it nearby."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32, greater
from entroseg.compiled.kernel import kernel
from entroseg.features.arrays import Array
from entroseg.local.smoothing import interpolated
from entroseg.source import Window

# The most nats that strokes add, and the weight of "no vote" among them.
_STRENGTH, _ABSTENTION = 4.0, 1.0
_STEP = 2
# The kernel is (1 - d^2 / 8)^4, which is nearly a Gaussian and ends here.
_REACH = 8**0.5


@dataclass(frozen=True, eq=False)
class LocalVotes:
    """A kernel regression of the classifier's residuals, on position and blurred values."""

    points: Array
    """(3 + values, N): z, y and x, and then the values."""
    scales: Array
    """The kernel's deviation along each of those."""
    residuals: Array
    """(K, N): each painted class, less the classifier's probabilities."""

    def joined(self, new: "LocalVotes | None", classes: int) -> "LocalVotes":
        """With more classes, and with new votes in place of those that they lie on."""
        points, residuals = (
            self.points,
            np.pad(self.residuals, [(0, classes - len(self.residuals)), (0, 0)]),
        )
        if new is not None:
            gaps = np.abs(points[:3, :, None] - new.points[:3, None]).max(axis=0)
            stays = gaps.min(axis=1) > _STEP
            points = np.hstack([points[:, stays], new.points])
            residuals = np.hstack([residuals[:, stays], new.residuals])
        return LocalVotes(points, self.scales, residuals)

    def costs(self, values: np.ndarray, window: Window) -> np.ndarray | float:
        """For the (values, z, y, x) of a window that starts on even pixels."""
        starts = np.array([0, 0, *(part.start for part in window)][-3:])
        places, reach = self.points[:3] - starts[:, None], _REACH * self.scales[:3, None]
        near = ((places > -reach) & (places < np.c_[values.shape[1:]].T + reach)).all(axis=0)
        if not self.residuals[:, near].any():
            return 0.0
        scales, spaced = self.scales[:, None], (slice(None, None, _STEP),) * 3
        seen = (values[:, *spaced] / scales[3:, None, None]).astype(f32)
        points = np.vstack([places / _STEP, self.points[3:] / scales[3:]])[:, near].T
        votes = np.vstack([self.residuals[:, near], np.ones(near.sum())]).T
        sums = np.zeros((len(votes.T), *seen.shape[1:]), f32)
        given = (points, votes, self.scales[:3] / _STEP)
        _add_votes(*(np.ascontiguousarray(part, f32) for part in given), seen, sums)
        costs = f32(-_STRENGTH) * sums[:-1] / (sums[-1] + f32(_ABSTENTION))
        return interpolated(costs, [np.arange(length) / _STEP for length in values.shape[1:]])


@kernel
def _add_votes(points: Any, votes: Any, scales: Any, seen: Any, sums: Any) -> None:
    count, depth, height, width = seen.shape
    weights, reach = np.empty(width, f32), scales * f32(_REACH)
    for n in range(len(points)):
        point = points[n]
        first, end = max(int(point[2] - reach[2]), 0), min(int(point[2] + reach[2]) + 1, width)
        for z in range(max(int(point[0] - reach[0]), 0), min(int(point[0] + reach[0]) + 1, depth)):
            top, bottom = int(point[1] - reach[1]), int(point[1] + reach[1]) + 1
            for y in range(max(top, 0), min(bottom, height)):
                across = ((f32(z) - point[0]) / scales[0]) ** 2
                across += ((f32(y) - point[1]) / scales[1]) ** 2
                for x in range(end - first):
                    weights[x] = across + ((f32(first + x) - point[2]) / scales[2]) ** 2
                for a in range(count):
                    row, value = seen[a, z, y, first:], point[3 + a]
                    for x in range(end - first):
                        weights[x] += (row[x] - value) * (row[x] - value)
                for x in range(end - first):
                    root = greater(f32(1) - weights[x] * f32(0.125), f32(0))
                    weights[x] = root * root * root * root
                for k in range(len(sums)):
                    into, vote = sums[k, z, y, first:], votes[n, k]
                    for x in range(end - first if vote else 0):
                        into[x] += vote * weights[x]

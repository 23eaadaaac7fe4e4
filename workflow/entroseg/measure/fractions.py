"""Partial volumes: the share of each class in the pixels along the borders of a label map.

A border pixel is unmixed linearly between its own class and one beside it. Each class's pure value
is the mean of its inner pixels, so this needs labels and values, and no model of the classes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.compiled.kernel import kernel
from entroseg.models.moments import Moments, class_moments

# The precision of the prior that a pixel is pure. Where two classes look alike, the label stands.
_PURE = 2.0


def inner_and_outer(values: np.ndarray, labels: np.ndarray, count: int, part: Any) -> Moments:
    """Within `part` of (features, z, y, x) values: each class's inner pixels, then its others."""
    padded, outer = np.pad(labels, 1), np.zeros(labels.shape, bool)
    for corner in np.ndindex(*(min(length, 2) + (length > 1) for length in labels.shape)):
        starts = [at + (length == 1) for at, length in zip(corner, labels.shape, strict=True)]
        beside = padded[*(slice(at, at + n) for at, n in zip(starts, labels.shape, strict=True))]
        outer |= (beside != labels) & (beside > 0)
    kinds = labels + np.uint8(count) * (outer & (labels > 0))
    return class_moments(np.ascontiguousarray(values[:, *part]), kinds[part].copy(), 2 * count)


@dataclass(frozen=True, eq=False)
class PureClasses:
    means: np.ndarray
    """(K, features)."""
    whitening: np.ndarray

    @classmethod
    def of(cls, parts: list[Moments]) -> "PureClasses":
        """From each tile's `inner_and_outer`. A class with no inner pixel takes its others."""
        count, every = len(parts[0]) // 2, sum(parts[1:], parts[0])
        kinds = [every[kind :: 2 * count] for kind in range(2 * count)]
        pure = [kinds[k] if kinds[k].sizes.any() else kinds[k + count] for k in range(count)]
        pure = [each.united() if each.sizes.any() else each[:1] for each in pure]
        moments = sum(pure[1:], pure[0])
        noise = moments.within if moments.sizes.any() else moments.covariances[0]
        noise = noise + 1e-6 * np.eye(len(noise))
        return cls(moments.means, np.linalg.inv(np.linalg.cholesky(noise)))

    def unmix(self, values: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each pixel: the label of the other class that it holds, and that one's share."""
        others, shares = np.zeros_like(labels), np.zeros(labels.shape, f32)
        white = np.einsum("ab,bzyx->zyxa", self.whitening.astype(f32), values, order="C")
        means = np.einsum("ab,kb->ka", self.whitening, self.means, order="C")
        _unmix(white, np.pad(labels, 1), means, others, shares)
        return others, shares


@kernel
def _unmix(values: Any, padded: Any, means: Any, others: Any, shares: Any) -> None:
    layers, width = 3 if len(shares) > 1 else 1, shares.shape[2]
    on_border = np.empty(width, np.uint8)
    for line in range(len(shares) * shares.shape[1]):
        z, y = divmod(line, shares.shape[1])
        row = padded[z + 1, y + 1, 1:]
        on_border[:] = 0
        for n in range(9 * layers):
            beside = padded[z + (1 + n // 9) % 3, y + n // 3 % 3, n % 3 :]
            for x in range(width):
                on_border[x] |= np.uint8((beside[x] != row[x]) & (row[x] != 0))
        for x in range(width):
            own, most, tried = np.intp(row[x]), 0.0, np.intp(0)
            for n in range(9 * layers if on_border[x] else 0):
                other = np.intp(padded[z + (1 + n // 9) % 3, y + n // 3 % 3, x + n % 3])
                if other == 0 or other in (own, tried):
                    continue
                along, length, tried = 0.0, _PURE, other
                for a in range(means.shape[1]):
                    step = means[other - 1, a] - means[own - 1, a]
                    along += step * (values[z, y, x, a] - means[own - 1, a])
                    length += step * step
                share = min(max(along / length, 0.0), 1.0)
                # The fall in the squared residual.
                saved = share * (2 * along - share * length)
                if saved > most:
                    most, others[z, y, x], shares[z, y, x] = saved, other, share

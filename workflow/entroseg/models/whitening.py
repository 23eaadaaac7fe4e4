"""Cholesky factors of a few small covariances. NumPy's checks would take ten times the work."""

import math
from typing import Any

import numpy as np

from entroseg.compiled.kernel import kernel


def whitening(covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (N, bands, bands): the inverse of each lower root, and half of each log determinant."""
    inverses, halves = np.zeros(covariances.shape), np.zeros(len(covariances))
    _invert_roots(np.array(covariances, float, order="C"), inverses, halves)
    return inverses, halves


@kernel
def _invert_roots(roots: Any, inverses: Any, halves: Any) -> None:
    """`roots` holds the covariances at first."""
    for k in range(len(roots)):
        for a in range(roots.shape[1]):
            for b in range(a + 1):
                rest = roots[k, a, b]
                for c in range(b):
                    rest -= roots[k, a, c] * roots[k, b, c]
                roots[k, a, b] = rest / roots[k, b, b] if b < a else math.sqrt(rest)
            halves[k] += math.log(roots[k, a, a])
            for b in range(a + 1):
                rest = 1.0 if a == b else 0.0
                for c in range(b, a):
                    rest -= roots[k, a, c] * inverses[k, c, b]
                inverses[k, a, b] = rest / roots[k, a, a]

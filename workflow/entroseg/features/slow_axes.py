"""Slow feature analysis: the directions that vary much over an image and little within regions."""

from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import flat
from entroseg.compiled.kernel import kernel
from entroseg.features.noise import quantile

# Values that are enough for a covariance.
_ENOUGH = 60_000
# The largest differences cross borders, and this share is left out.
_TRIMMED = 0.2


def covariance(rows: np.ndarray, values: int = _ENOUGH) -> np.ndarray:
    """Of centred (bands, N) rows. BLAS is avoided because its sums depend on its thread count."""
    step = min(rows.size // values, rows.shape[1] // (50 * len(rows))) | 1
    thinned = np.ascontiguousarray(rows[:, ::step], float)
    products = np.empty((len(rows), len(rows)))
    _sum_products(thinned, products)
    return products / max(thinned.shape[1], 1)


def difference_covariance(planes: np.ndarray, valid: np.ndarray, lag: int) -> np.ndarray:
    """Half the covariance of differences `lag` apart within the regions of (bands, y, x) planes."""
    rows, parts = flat(planes), []
    for down, right in ((lag, 0), (0, lag)):
        both = valid & np.pad(valid, [(0, down), (0, right)])[down:, right:]
        sites = np.flatnonzero(both)
        sites = sites[:: len(sites) // 3000 | 1]
        parts.append(rows.take(sites + down * valid.shape[1] + right, 1) - rows.take(sites, 1))
    differences = np.concatenate(parts, axis=1, dtype=float)
    ridge = 1e-5 * np.eye(len(planes))
    spread = covariance(differences) / 2 + ridge
    for _ in range(2 if differences.size else 0):
        sizes = np.zeros(differences.shape[1])
        _add_squares(np.linalg.inv(np.linalg.cholesky(spread)), differences, sizes)
        kept = differences.compress(sizes <= quantile(sizes, 1 - _TRIMMED), axis=1)
        spread = covariance(kept) / 2 + ridge
    return spread


def slow_axes(total: np.ndarray, noise: np.ndarray, most: int) -> np.ndarray:
    """Rows that whiten `noise`, by falling `total` variance, scaled so that the first has 1."""
    whitening = np.linalg.inv(np.linalg.cholesky(noise))
    variances, axes = np.linalg.eigh(whitening @ total @ whitening.T)
    rows = axes[:, ::-1][:, :most].T @ whitening
    return (
        rows
        * np.where(rows.sum(axis=1) < 0, -1, 1)[:, None]
        / np.sqrt(variances[-1] if variances[-1] > 1e-12 else 1)
    )


@kernel
def _sum_products(rows: Any, products: Any) -> None:
    for a in range(len(rows)):
        for b in range(a + 1):
            total = 0.0
            for n in range(rows.shape[1]):
                total += rows[a, n] * rows[b, n]
            products[a, b] = products[b, a] = total


@kernel
def _add_squares(lower: Any, columns: Any, squares: Any) -> None:
    """The squared length of each column of `lower @ columns`, for a triangular matrix."""
    row = np.empty(len(squares))
    for a in range(len(lower)):
        row[:] = 0
        for b in range(a + 1):
            for n in range(len(row)):
                row[n] += lower[a, b] * columns[b, n]
        for n in range(len(row)):
            squares[n] += row[n] * row[n]

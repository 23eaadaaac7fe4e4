"""Slow feature analysis: the directions that vary much over an image and little within regions."""

import numpy as np

# Values that are enough for a covariance.
_ENOUGH = 60_000
# The largest differences cross borders, and this share is left out.
_TRIMMED = 0.2


def covariance(rows: np.ndarray, values: int = _ENOUGH) -> np.ndarray:
    """Of centred (bands, N) rows. BLAS is avoided because its sums depend on its thread count."""
    step = min(rows.size // values, rows.shape[1] // (50 * len(rows))) | 1
    thinned = np.ascontiguousarray(rows[:, ::step], float)
    return np.einsum("an,bn->ab", thinned, thinned) / max(thinned.shape[1], 1)


def difference_covariance(planes: np.ndarray, valid: np.ndarray, lag: int) -> np.ndarray:
    """Half the covariance of differences `lag` apart within the regions of (bands, y, x) planes."""
    flat, parts = planes.reshape(len(planes), -1), []
    for down, right in ((lag, 0), (0, lag)):
        both = valid & np.pad(valid, [(0, down), (0, right)])[down:, right:]
        sites = np.flatnonzero(both)
        sites = sites[:: len(sites) // 3000 | 1]
        parts.append(flat[:, sites + down * valid.shape[1] + right] - flat[:, sites])
    differences = np.concatenate(parts, axis=1)
    ridge = 1e-5 * np.eye(len(planes))
    spread = covariance(differences) / 2 + ridge
    for _ in range(2 if differences.size else 0):
        whitened = np.einsum("ab,bn->an", np.linalg.inv(np.linalg.cholesky(spread)), differences)
        sizes = (whitened**2).sum(axis=0)
        spread = covariance(differences[:, sizes <= np.quantile(sizes, 1 - _TRIMMED)]) / 2 + ridge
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

"""What a rule for the class count needs of a segmentation method, and two methods that have it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from entroseg.models.gaussian import GaussianClasses, Pixels
from entroseg.models.potts import Spacing, axis_weights
from entroseg.solvers.hmrf_fcm import scale_couplings, update_memberships
from entroseg.solvers.icm import run_icm
from entroseg.solvers.problem import check_count, check_number, make_problem


@dataclass(frozen=True, eq=False)
class Partition:
    """A segmentation. Its classes go by ascending mean of the first band, and none is empty."""

    labels: np.ndarray
    memberships: np.ndarray
    classes: GaussianClasses
    iterations: int
    converged: bool

    @property
    def n_classes(self) -> int:
        return len(self.memberships)


class Segmenter(Protocol):
    """A method bound to one image. Memberships are float32 (K, *shape), and 0 where masked."""

    def start(self, n_classes: int) -> np.ndarray:
        """First memberships."""

    def segment(self, memberships: np.ndarray) -> Partition:
        """Improve `memberships`, which are left unchanged."""

    def class_costs(self, memberships: np.ndarray) -> np.ndarray:
        """Minus the log density of every pixel, under each class that `memberships` describes."""


class _GaussianSegmenter:
    """What both segmenters share: the image, its first cut and its Gaussian classes."""

    def __init__(self, pixels: Pixels, max_iterations: int, tolerance: float) -> None:
        check_count("max_iterations", max_iterations)
        check_number("tolerance", tolerance)
        self._pixels, self._max_iterations, self._tolerance = pixels, max_iterations, tolerance

    def start(self, n_classes: int) -> np.ndarray:
        """Hard classes of equal size, cut from the first band."""
        check_count("n_classes", n_classes)
        band, mask = self._pixels.values[0].reshape(self._pixels.shape), self._pixels.mask
        values = band if mask is None else band[mask]
        cuts = np.quantile(values, np.arange(1, n_classes) / n_classes)
        # Equal pixels stay together, so a cut at the greatest value would leave nothing above it.
        cuts = np.minimum(cuts, np.nextafter(values.max(), -np.inf))
        index = np.searchsorted(cuts, band)
        members = [index == k if mask is None else (index == k) & mask for k in range(n_classes)]
        return np.stack([member for member in members if member.any()], dtype=np.float32)

    def class_costs(self, memberships: np.ndarray) -> np.ndarray:
        return self._pixels.costs(self._pixels.fit(memberships))

    def _partition(self, memberships: np.ndarray, iterations: int, converged: bool) -> Partition:
        wins = np.bincount(strongest(memberships).ravel(), minlength=len(memberships) + 1)[1:]
        order = np.argsort(self._pixels.fit(memberships).means[:, 0], kind="stable")
        kept = memberships[order[wins[order] > 0]]
        if len(kept) < len(memberships):
            kept /= np.maximum(kept.sum(axis=0), 1e-30)
        return Partition(strongest(kept), kept, self._pixels.fit(kept), iterations, converged)


class HmrfFcm(_GaussianSegmenter):
    """HMRF-FCM as in Zhao's section 2.1: Gaussian refits alternate with equations 2 and 8.

    `fuzziness` is lambda, and `tolerance` the epsilon on the largest change of a membership.
    """

    def __init__(
        self,
        image: ArrayLike,
        *,
        beta: float = 1.0,
        fuzziness: float = 4.0,
        max_iterations: int = 100,
        tolerance: float = 0.01,
        mask: ArrayLike | None = None,
        channel_axis: int | None = None,
        spacing: Spacing = None,
    ) -> None:
        super().__init__(Pixels(image, mask, channel_axis), max_iterations, tolerance)
        self._beta, self._fuzziness, self._spacing = beta, fuzziness, spacing

    def segment(self, memberships: np.ndarray) -> Partition:
        memberships = np.array(memberships, np.float32, order="C")
        labels, costs = strongest(memberships), np.empty_like(memberships)
        for iteration in range(1, self._max_iterations + 1):
            self._pixels.costs(self._pixels.fit(memberships), out=costs)
            problem = make_problem(costs, self._beta, labels, self._pixels.mask, self._spacing)
            scaled = scale_couplings(problem, self._fuzziness)
            labels = run_icm(scaled, sweeps=1)[0]
            change = update_memberships(scaled, labels, self._fuzziness, memberships)
            if change <= self._tolerance:
                return self._partition(memberships, iteration, True)
        return self._partition(memberships, self._max_iterations, False)


class FuzzyCMeans(_GaussianSegmenter):
    """Bezdek's fuzzy c-means with exponent 2, on each band's local means in units of its spread.

    It has no random field and no densities. Gaussians are fitted only to answer `class_costs`.
    """

    def __init__(
        self,
        image: ArrayLike,
        *,
        smoothing: float = 1.0,
        max_iterations: int = 100,
        tolerance: float = 1e-4,
        mask: ArrayLike | None = None,
        channel_axis: int | None = None,
        spacing: Spacing = None,
    ) -> None:
        from scipy.ndimage import gaussian_filter

        pixels = Pixels(image, mask, channel_axis)
        super().__init__(pixels, max_iterations, tolerance)
        inside = np.ones(pixels.shape, bool) if pixels.mask is None else pixels.mask
        widths = smoothing * np.array(axis_weights(spacing, inside.ndim))
        sums = [
            gaussian_filter(band.reshape(inside.shape), widths, mode="constant")[inside]
            for band in (inside.astype(float), *pixels.values)
        ]
        means = np.array(sums[1:]) / sums[0]
        spreads = means.std(axis=1, keepdims=True)
        self._features = (means / np.where(spreads > 0, spreads, 1)).astype(np.float32)
        self._inside = inside

    def segment(self, memberships: np.ndarray) -> Partition:
        shares = np.ascontiguousarray(memberships[:, self._inside], np.float32)
        iterations, converged = 0, False
        while iterations < self._max_iterations and not converged:
            previous, shares = shares, self._improve(shares)
            converged = bool(np.abs(shares - previous).max() <= self._tolerance)
            iterations += 1
        improved = np.zeros(memberships.shape, np.float32)
        improved[:, self._inside] = shares
        return self._partition(improved, iterations, converged)

    def _improve(self, shares: np.ndarray) -> np.ndarray:
        weights = shares**2
        distances = np.full_like(shares, 1e-12)
        for feature in self._features:
            centres = (weights * feature).sum(axis=1) / weights.sum(axis=1)
            distances += (feature - centres[:, None]) ** 2
        closeness = 1 / distances
        return closeness / closeness.sum(axis=0)


def strongest(memberships: np.ndarray) -> np.ndarray:
    """The label, from 1, of each pixel's greatest membership; 0 where it has none."""
    labels = np.zeros(memberships.shape[1:], np.uint8)
    greatest = np.zeros(memberships.shape[1:], memberships.dtype)
    for label, membership in enumerate(memberships, start=1):
        np.maximum(labels, (membership > greatest) * np.uint8(label), out=labels)
        np.maximum(greatest, membership, out=greatest)
    return labels

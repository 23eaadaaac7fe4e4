"""What the published rule needs of a segmentation method, and two methods that have it."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from entroseg.compiled.arithmetic import f32, flat, greater
from entroseg.compiled.kernel import kernel
from entroseg.errors import InputError
from entroseg.features.bands import Features, choose_features
from entroseg.features.noise import rounding_variance
from entroseg.mixture.em import EM, Method, Partition
from entroseg.models.moments import fuzzy_moments
from entroseg.models.potts import Spacing, axis_weights
from entroseg.schema import check_count, check_number
from entroseg.source import as_source, whole

PUBLISHED = Method(beta=1.0, fuzziness=4.0, fuzzy=True, tail=None)
"""Zhao's section 2.1. The paper gives no values: docs/equations.md says how these were chosen."""


class Segmenter(Protocol):
    """A method bound to one image. Memberships are float32 (K, *shape), and 0 where masked."""

    def start(self, n_classes: int) -> np.ndarray:
        """First memberships."""

    def segment(self, memberships: np.ndarray) -> Partition:
        """Improve `memberships`, which are left unchanged.

        The classes of the result go by ascending mean, and none is empty.
        """

    def class_costs(self, memberships: np.ndarray) -> np.ndarray:
        """Minus the log density of every pixel, under each class that `memberships` describes."""


class FuzzySegmenter:
    """An EM loop, as a `Segmenter`. Its first classes are cut from the float32 `first_band`."""

    def __init__(self, em: EM, first_band: np.ndarray, max_iterations: int) -> None:
        check_count("max_iterations", max_iterations)
        check_number("tolerance", em.method.tolerance)
        self._em, self._first_band, self._max_iterations = em, first_band, max_iterations

    def start(self, n_classes: int) -> np.ndarray:
        """Hard classes of equal size."""
        check_count("n_classes", n_classes)
        feature, valid = self._first_band, self._em.valid
        cuts = np.quantile(feature[valid], np.arange(1, n_classes) / n_classes)
        # Equal pixels stay together, so a cut at the greatest value would leave nothing above it.
        cuts = np.minimum(cuts, np.nextafter(feature[valid].max(), -np.inf))
        index = np.searchsorted(cuts, feature)
        members = [(index == k) & valid for k in range(n_classes)]
        return np.stack([member for member in members if member.any()], dtype=np.float32)

    def segment(self, memberships: np.ndarray) -> Partition:
        fitted = self._em.fit(self._described(memberships), self._max_iterations)
        memberships = fitted.memberships
        wins = np.bincount(strongest(memberships).ravel(), minlength=len(memberships) + 1)[1:]
        order = np.argsort(
            fuzzy_moments(self._first_band[None], memberships).means[:, 0], kind="stable"
        )
        kept = memberships[order[wins[order] > 0]]
        if len(kept) < len(memberships):
            kept /= np.maximum(kept.sum(axis=0), 1e-30)
        tidy = self._described(kept)
        return replace(tidy, iterations=fitted.iterations, converged=fitted.converged)

    def class_costs(self, memberships: np.ndarray) -> np.ndarray:
        moments = self._described(memberships).moments
        return self._em.classifier(moments).densities.costs(self._em.values)

    def _described(self, memberships: np.ndarray) -> Partition:
        memberships = np.asarray(memberships, np.float32)
        return self._em.describe_fuzzy(memberships, strongest(memberships))


class HmrfFcm(FuzzySegmenter):
    """HMRF-FCM on an array: Gaussian refits alternate with equations 2 and 8.

    `fuzziness` is lambda, and `tolerance` the epsilon on the largest change of a membership.
    """

    def __init__(
        self,
        image: ArrayLike,
        *,
        beta: float = PUBLISHED.beta,
        fuzziness: float = PUBLISHED.fuzziness,
        max_iterations: int = 100,
        tolerance: float = PUBLISHED.tolerance,
        mask: ArrayLike | None = None,
        channel_axis: int | None = None,
        spacing: Spacing = None,
    ) -> None:
        check_number("fuzziness", fuzziness, positive=True)
        method = replace(PUBLISHED, beta=beta, fuzziness=fuzziness, tolerance=tolerance)
        em, _, first_band = gaussian_em(image, mask, channel_axis, spacing, method)
        super().__init__(em, first_band, max_iterations)


class FuzzyCMeans(FuzzySegmenter):
    """Bezdek's fuzzy c-means with exponent 2, on each feature's local means.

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
        method = replace(PUBLISHED, tolerance=tolerance)
        em, _, first_band = gaussian_em(image, mask, channel_axis, spacing, method)
        super().__init__(_CMeans(em, smoothing), first_band, max_iterations)


class _CMeans(EM):
    def __init__(self, em: EM, smoothing: float) -> None:
        from scipy.ndimage import gaussian_filter

        super().__init__(em.values, em.valid, em.spacing, em.least_variance, em.method)
        widths = smoothing * np.array(axis_weights(em.spacing, em.valid.ndim))
        planes = (em.valid.astype(np.float32), *em.values)
        inside, *sums = (gaussian_filter(plane, widths, mode="constant") for plane in planes)
        means = np.where(em.valid, sums / np.where(em.valid, inside, f32(1)), f32(0))
        self._means = flat(means)

    def step(self, partition: Partition) -> Partition:
        before = np.ascontiguousarray(partition.memberships)
        after = np.empty(before.shape, f32)
        rows = flat(before), flat(after)
        _c_means_step(self._means, self.valid.ravel(), *rows)
        return self.describe_fuzzy(after, strongest(after))


@kernel
def _c_means_step(means: Any, valid: Any, before: Any, after: Any) -> None:
    """The centres under the squared memberships, and memberships by inverse squared distance."""
    totals = np.zeros(len(valid), np.float32)
    for k in range(len(before)):
        old, new = before[k], after[k]
        for n in range(len(new)):
            new[n] = 1e-12
        for band in range(len(means)):
            feature, weight, moment = means[band], 0.0, 0.0
            for n in range(len(old)):
                weight += old[n] * old[n]
                moment += old[n] * old[n] * feature[n]
            centre = f32(moment / weight)
            for n in range(len(new)):
                new[n] += (feature[n] - centre) * (feature[n] - centre)
        for n in range(len(new)):
            new[n] = f32(1) / new[n]
            totals[n] += new[n]
    for k in range(len(after)):
        new = after[k]
        for n in range(len(new)):
            new[n] = new[n] * f32(valid[n]) / totals[n]


def make_segmenter(
    kind: str, image: np.ndarray, weights: dict[str, Any], **layout: Any
) -> Segmenter:
    """`weights` holds beta and the fuzziness, which only HMRF-FCM has."""
    return (
        FuzzyCMeans(image, **layout) if kind == "c-means" else HmrfFcm(image, **weights, **layout)
    )


def gaussian_em(
    image: ArrayLike,
    mask: ArrayLike | None,
    channel_axis: int | None,
    spacing: Spacing,
    method: Method = PUBLISHED,
) -> tuple[EM, Features, np.ndarray]:
    """The loop on a whole array, its features and its first band. The features span all bands."""
    source = as_source(image, mask, channel_axis, spacing)
    pixels, counted = source.read(whole(source.shape))
    valid = np.ones(source.shape, bool) if counted is None else np.ascontiguousarray(counted)
    if not valid.any():
        raise InputError("No pixel counts: each is masked or not finite.")
    rows = np.where(valid, pixels, 0.0).astype(float).reshape(len(pixels), -1, valid.shape[-1])
    features = choose_features(rows, valid.reshape(rows.shape[1:]), None, 0.0, len(pixels))
    values = features.of(pixels, counted)
    em = EM(values, valid, source.spacing, rounding_variance(values[:, valid]), method)
    return em, features, np.where(valid, features.first_band(pixels)[0], np.float32(0))


def strongest(memberships: np.ndarray) -> np.ndarray:
    """The label, from 1, of each pixel's greatest membership; 0 where it has none."""
    labels = np.zeros(memberships.shape[1:], np.uint8)
    rows = np.ascontiguousarray(memberships, f32).reshape(len(memberships), -1)
    _strongest(rows, labels.ravel())
    return labels


@kernel
def _strongest(memberships: Any, labels: Any) -> None:
    greatest = np.zeros(len(labels), np.float32)
    for k in range(len(memberships)):
        own, label = memberships[k], np.uint8(k + 1)
        for n in range(len(labels)):
            labels[n] = max(labels[n], np.uint8(label * (own[n] > greatest[n])))
            greatest[n] = greater(greatest[n], own[n])

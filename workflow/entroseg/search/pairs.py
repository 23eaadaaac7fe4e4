"""What tells two classes from one class that varies, measured for every pair of a partition."""

from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any

import numpy as np

from entroseg.features.noise import LAG
from entroseg.measure.cooccurrence import contacts, cooccurrence
from entroseg.mixture.em import EM, Partition
from entroseg.models.whitening import whitening
from entroseg.search.tuning import CHANCE, FEW_PAIRS, FLOOR, RAMP_GAIN, RAMP_STEP, USUAL_STEP

# Rows and columns that hold this many pixels are enough for the pairs.
_PLENTY = 13_000


@dataclass(frozen=True, eq=False)
class Pairs:
    """A value for each pair of classes, along Fisher's direction for that pair."""

    classes: np.ndarray
    """(pairs, 2), counted from 0."""
    size: np.ndarray
    """ab / (a + b) of their shares of the sample: between half the smaller and the smaller."""
    gain: np.ndarray
    """The radiometric entropy that keeping them apart saves, in nats per pixel of the sample."""
    entropy: np.ndarray
    """What the two labels would cost without their neighbours' help."""
    border: np.ndarray
    """The spatial entropy that keeping them apart adds: `entropy`, times how often they meet."""
    contrast: np.ndarray
    """The squared distance of their means, over the variance of the image."""
    step: np.ndarray
    """The jump over a few pixels across their borders, as a share of that distance."""
    interleaving: np.ndarray
    """How often a pixel of one has the other a few pixels away."""
    correlation: np.ndarray
    """The intraclass correlation: their lag-4 covariance over their variance."""
    excess: np.ndarray
    """How far that is above chance, in this pair or in the average pair, whichever is more."""
    count: np.ndarray
    """The number of classes in the partition."""
    pixels: np.ndarray
    fuzziness: np.ndarray
    """Lambda: this many pixels hold the evidence of one under white noise."""
    rim: np.ndarray
    """How much one looks like the other's rim. 1 where the classes allow for mixed pixels."""

    def __getitem__(self, chosen: Any) -> "Pairs":
        return Pairs(*(getattr(self, each.name)[chosen] for each in fields(self)))

    @cached_property
    def weakest(self) -> int:
        """The pair that saves least radiometric entropy for the spatial entropy that it adds.

        Small, near and gently blending pairs go first, and so do rims. No learned weight has a say,
        so the tree stays as it is when the weights are fitted again.
        """
        ratio = self.gain / (self.border + FLOOR * self.entropy) / self.rim
        return int((ratio * self.step * np.sqrt(self.size * (1 + self.contrast))).argmin())

    @property
    def is_ramp(self) -> np.ndarray:
        """Whether the two overlap widely, and one passes into the other with no step."""
        return (self.step < RAMP_STEP) & (self.gain < RAMP_GAIN * self.entropy)


def measure_pairs(em: EM, partition: Partition) -> tuple[Pairs, float]:
    """The pairs, and the lag-4 covariance within all classes."""
    moments, labels = partition.moments, partition.labels
    stride = max(labels.size // _PLENTY, 1)
    far = cooccurrence(em.values, labels, LAG, stride, moments.means)

    both = _every_two(len(moments))
    first, second = both
    shares = moments.shares[both]
    shares = shares / (total := shares[0] + shares[1])
    own = moments.covariances[both] + np.diag(em.least_variance + 1e-6 * moments.within.trace())
    offsets = moments.means[second] - moments.means[first]
    inverses = whitening(np.einsum("sp,spab->pab", shares, own))[0]
    axes = ((inverses @ offsets[..., None]) * inverses).sum(axis=1) + 1e-30
    axes /= np.sqrt((axes * axes).sum(axis=1, keepdims=True))

    def along(matrices: np.ndarray) -> np.ndarray:
        return np.einsum("pa,spab,pb->sp", axes, matrices, axes)

    def meeting(counts: np.ndarray) -> np.ndarray:
        return (counts[first, second] / (counts.sum(axis=1)[both] + 1)).sum(axis=0)

    gap, variances = np.abs((axes * offsets).sum(axis=1)) + 1e-12, along(own)
    within = (shares * variances).sum(axis=0)
    saved = np.log(within + shares.prod(axis=0) * gap**2) - (shares * np.log(variances)).sum(axis=0)
    alike = far.counts.diagonal()[both]
    lag_covariance = (
        np.minimum(along(far.covariances[both]), variances) * alike / (alike + FEW_PAIRS)
    )
    chance = CHANCE * variances / np.sqrt(alike + 1)

    crossings = far.counts[first, second]
    jump = (far.steps[first, second] * axes).sum(axis=1) / (gap * np.maximum(crossings, 1))
    # Classes that never meet, or differ in spread alone, have no step to show.
    weight = crossings * gap**2 / (gap**2 + within)
    size = total * shares.prod(axis=0)
    excess = (shares * np.maximum(lag_covariance - chance, 0)).sum(axis=0) / within
    entropy = -total * (shares * np.log(shares)).sum(axis=0)
    interleaving = meeting(far.counts)
    pairs = Pairs(
        entropy=entropy,
        classes=both.T,
        size=size,
        gain=total * np.maximum(saved, 1e-9) / 2,
        border=entropy * meeting(contacts(labels, stride, len(moments))),
        contrast=(offsets**2).sum(axis=1),
        step=(weight * jump.clip(FLOOR, 1) + FEW_PAIRS * USUAL_STEP) / (weight + FEW_PAIRS),
        interleaving=interleaving,
        correlation=(shares * np.maximum(lag_covariance, 0)).sum(axis=0) / within,
        excess=np.maximum(excess, excess @ size / (size.sum() + 1e-30)),
        count=np.full(len(size), len(moments)),
        pixels=np.full(len(size), moments.sizes.sum()),
        fuzziness=np.full(len(size), em.method.fuzziness),
        rim=np.ones(len(size)) if em.method.partial_volume else interleaving + FLOOR,
    )
    # The absolute value, because a periodic pattern may have a negative covariance.
    return pairs, float(moments.shares @ np.abs(np.trace(far.covariances, axis1=1, axis2=2)))


@cache
def _every_two(count: int) -> np.ndarray:
    return np.array(np.triu_indices(count, 1))

"""One image as a model is to see it: its bands, exposure and pixel size, less what is unknown."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.adaptation.blocks import Blocks, sample_blocks
from entroseg.adaptation.exposure import Exposure
from entroseg.adaptation.reference import Reference
from entroseg.local.morphology import OPENING_REACH, opening
from entroseg.source import Derived, Reordered, Source, Window
from entroseg.tiles import widened

SAME_SIZE = 1.3
"""Pixel sizes within this ratio count as one."""
_MOST_RATIO = 16


@dataclass(frozen=True, eq=False)
class Adaptation:
    """What is done to an image. By default, nothing."""

    order: list[int] | None = None
    """For each of the model's bands, its place in the image."""
    exposure: Exposure | None = None
    pixel_ratios: tuple[float, ...] | None = None
    """The pixel's size along each axis over the model's, where they differ."""
    identity: str = ""
    divergence: float | None = None
    """Of its values from the training images', in nats. 0 for one of those."""
    unknown_to: Reference | None = None
    """Regions outside its support are left out."""

    def source(self, image: Source) -> Source:
        image = image if self.order is None else Reordered(image, self.order)
        exposure = self.exposure if self.exposure and self.exposure.changes else None
        return Adapted(image, exposure, self.unknown_to) if exposure or self.unknown_to else image

    def summary(self) -> dict[str, Any]:
        """The gains and offsets are in the order of the model's bands."""
        changed = self.exposure if self.exposure and self.exposure.changes else None
        return {
            "gain": changed and changed.gain.tolist(),
            "offset": changed and changed.offset.tolist(),
            "pixel_ratio": self.pixel_ratios and min(self.pixel_ratios),
        }


def adapt_to(
    reference: Reference | None,
    image: Source,
    adapt: str,
    order: list[int] | None,
    metres: float | None,
) -> tuple[Adaptation, Blocks]:
    """`metres` is the size of the unit of the image's spacing, if that is known."""
    blocks = sample_blocks(Adaptation(order).source(image))
    if reference is None:
        return Adaptation(order), blocks
    ratios = None if adapt == "off" else _pixel_ratios(reference, image, metres)
    identity = reference.picture_of(blocks)
    if known := reference.known(blocks):
        unknown_to = None if known.is_whole else reference
        return Adaptation(order, known.exposure, ratios, identity, 0.0, unknown_to), blocks
    if not blocks.is_enough:
        return Adaptation(order, None, ratios, identity, None, reference), blocks
    exposure, divergence, _ = reference.choose(blocks, adapt, contrast=ratios is None)
    return Adaptation(order, exposure, ratios, identity, divergence, reference), blocks


def pixel_ratios(sizes: np.ndarray, model_size: float) -> tuple[float, ...] | None:
    ratios = (sizes / model_size).clip(1 / _MOST_RATIO, _MOST_RATIO)
    return None if 1 / SAME_SIZE < ratios.min() < SAME_SIZE else tuple(ratios.tolist())


def _pixel_ratios(
    reference: Reference, image: Source, metres: float | None
) -> tuple[float, ...] | None:
    if not (reference.pixel_size and image.spacing) or reference.in_metres != bool(metres):
        return None
    return pixel_ratios(np.multiply(image.spacing, metres or 1), reference.pixel_size)


@dataclass(frozen=True, eq=False)
class Adapted(Derived):
    exposure: Exposure | None
    unknown_to: Reference | None = None

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        outer, inner = widened(window, OPENING_REACH * bool(self.unknown_to), self.shape)
        pixels, valid = self.source.read(outer)
        pixels = self.exposure.applied(pixels) if self.exposure else pixels
        spaced, reference = (slice(None, None, 2),) * len(window), self.unknown_to
        # A region that survives the opening holds one of every other pixel.
        if reference and reference.excludes(pixels, valid, spaced).any():
            unknown = opening(reference.excludes(pixels, valid))
            if unknown.any():
                valid = ~unknown if valid is None else valid & ~unknown
        return pixels[:, *inner], None if valid is None else valid[inner]

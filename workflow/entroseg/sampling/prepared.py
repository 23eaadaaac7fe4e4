"""An image as a model is to see it: with the gaps in its bands estimated, and its fill masked."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from entroseg.sampling.blocks import overview
from entroseg.sampling.fill import WithoutFill, clipped_inside, find_fill, holds_a_zone
from entroseg.sampling.gaps import Completed
from entroseg.settings import Settings
from entroseg.source import ArraySource, Source, read_by_band, whole


@dataclass(frozen=True, eq=False)
class Preparation:
    """What was done to an image. By default, nothing."""

    completed: Completed | None = None
    """What estimates the gaps in its bands, if it can have any."""
    gap_share: float = 0.0
    """Of the pixels that lack a band."""
    fill: np.ndarray | None = None
    """The value of each band in the undeclared fill that is masked."""
    teaches_fill: bool = False
    """Whether the zones make a class of what looks like fill."""
    has_clipped: bool = False
    """Whether clipped areas of the fill's value were left in the scene."""

    def searched(self, source: Source) -> Source:
        """Those clipped areas get a label, but would mislead a search."""
        if self.fill is None or not self.has_clipped:
            return source
        return WithoutFill(source, self.fill)

    def notes(self) -> list[str]:
        notes = []
        if self.fill is not None:
            notes.append(
                f"Flat areas of {self.fill[0]:g} are fill, and count as missing. "
                "--fill off labels them."
            )
        if self.gap_share:
            notes.append(
                f"About {self.gap_share:.1%} of the pixels lack some bands. "
                "They are labelled by estimates from their other bands."
            )
        return notes


def prepared(
    source: Source,
    settings: Settings,
    zones: Source | None = None,
    *,
    usual_fill: np.ndarray | None = None,
    examples: np.ndarray | None = None,
    in_memory: bool = False,
) -> tuple[Source, Preparation]:
    """`usual_fill` is masked if the image shows no fill of its own.

    `examples` are (bands, N) pixels of other images, from which to estimate a band that it lacks.
    """

    def kept(source: Source) -> Source:
        return _in_memory(source) if in_memory else source

    source = source if isinstance(source, ArraySource) else kept(source)
    completed, gap_share, fill = None, 0.0, None
    if source.n_bands > 1 and not _has_every_band(source):
        completed = Completed(source, examples)
        gapped = np.isnan(completed.sample).any(axis=0)
        source, gap_share = kept(completed), gapped.sum() / max(len(gapped), 1)
    view = cache(partial(overview, source))
    if settings.fill == "auto":
        fill = usual_fill if (found := find_fill(source, view)) is None else found
    if fill is None:
        return source, Preparation(completed, gap_share)
    if zones and holds_a_zone(source, fill, zones):
        return source, Preparation(completed, gap_share, teaches_fill=True)
    clipped = clipped_inside(source, view, fill)
    preparation = Preparation(completed, gap_share, fill, has_clipped=clipped is not None)
    return kept(WithoutFill(source, fill, clipped)), preparation


def _in_memory(source: Source) -> ArraySource:
    """With a mask for each band only if they differ."""
    pixels, known = read_by_band(source, whole(source.shape))
    if known is not None and (known == known[0]).all():
        known = known[0].copy()
    return ArraySource(pixels, known, source.spacing)


def _has_every_band(source: Source) -> bool:
    """Whether it is known to, at each pixel that counts."""
    if not isinstance(source, ArraySource):
        return False
    bands, mask = source.bands, source.mask
    if mask is not None and mask.ndim == bands.ndim:
        return False
    return bands.dtype.kind not in "fc" or bool(np.isfinite(bands.sum()))

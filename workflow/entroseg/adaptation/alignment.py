"""One exposure for the images that a model is fitted on."""

from collections.abc import Iterable, Sequence

import numpy as np

from entroseg.adaptation.blocks import Blocks, sample_blocks
from entroseg.adaptation.exposure import Exposure
from entroseg.adaptation.reference import MOST_IMAGES, Reference
from entroseg.source import Source

# An image whose values are this many times the others' is of another bit depth or unit.
_STRAY = 20
# In nats. Without strokes, only an image that then matches this closely is given a new exposure.
_CLOSE = 0.4
# Its mix of covers must be like the anchor's too. Otherwise water and forest could be taken for a
# dim picture of forest and town, and the model would lose a class.
_SAME_MIX = 0.1
# The anchor's blocks differ this many times as much from each other as within themselves. An image
# of one class matches any other of one class, whatever the two hold.
_STRUCTURED = 2
# With strokes, a new exposure must leave under this part of the distance between the classes.
_CLOSER = 0.35


def spread_evenly(items: Sequence[int], count: int = MOST_IMAGES) -> Sequence[int]:
    return items[:: -(-len(items) // count)]


def align(sources: Sequence[Source], adapt: str) -> list[Exposure]:
    """For images with no zones. Each is compared with the one that has the most structure."""
    unchanged = Exposure.unchanged(sources[0].n_bands)
    if len(sources) == 1 or adapt == "off":
        return [unchanged] * len(sources)
    some = [sample_blocks(sources[n]) for n in spread_evenly(range(len(sources)), 2 * MOST_IMAGES)]
    if not (some := [blocks for blocks in some if blocks.is_enough]):
        return [unchanged] * len(sources)
    usual = sorted(map(_magnitude, some))[(len(some) - 1) // 2]
    anchor = max(some, key=lambda blocks: (not _is_stray(blocks, usual), _structure(blocks)))
    reference = Reference.of([(anchor, unchanged)], False)

    def exposure(blocks: Blocks) -> Exposure:
        if not blocks.is_enough or blocks.identity == anchor.identity:
            return unchanged
        if adapt == "on" or _is_stray(blocks, usual):
            return reference.choose(blocks, "on").exposure
        choice = reference.choose(blocks, adapt)
        is_alike = choice.divergence < _CLOSE and choice.mix < _SAME_MIX
        return choice.exposure if is_alike and _structure(anchor) > _STRUCTURED else unchanged

    return [exposure(sample_blocks(source)) for source in sources]


def align_by_strokes(
    samples: Iterable[Blocks], strokes: Sequence[dict[int, np.ndarray]], adapt: str
) -> list[Exposure]:
    """Each image gets the first one's exposure if the strokes of their classes then agree better.

    `strokes` holds each image's mean values, by class.
    """
    exposures, anchor, known = [], None, dict[int, np.ndarray]()
    for blocks, means in zip(samples, strokes, strict=True):
        exposure = Exposure.unchanged(len(blocks.pixels))
        if anchor and blocks.is_enough and adapt != "off":
            match = Exposure.matching(blocks.quantiles, anchor.quantiles)
            scale = anchor.quantiles.std(axis=1) + 1e-30
            before, after = (
                sum(
                    np.abs((each.applied(means[k]) - known[k]) / scale).sum()
                    for k in means.keys() & known.keys()
                )
                for each in (exposure, match)
            )
            if adapt == "on" or after < _CLOSER * before or _is_stray(blocks, _magnitude(anchor)):
                exposure = match
        anchor = anchor or (blocks if blocks.is_enough else None)
        known = {k: exposure.applied(mean) for k, mean in means.items()} | known
        exposures.append(exposure)
    return exposures


def _magnitude(blocks: Blocks) -> float:
    return float(np.abs(blocks.quantiles).max()) + 1e-30


def _is_stray(blocks: Blocks, usual: float) -> bool:
    return _structure(blocks) > _STRUCTURED and not 1 / _STRAY < _magnitude(blocks) / usual < _STRAY


def _structure(blocks: Blocks) -> float:
    within = blocks.pixels.var(axis=2).mean(axis=1)
    return float((blocks.pixels.mean(axis=2).var(axis=1) / (within + 1e-30)).max())

"""What a model remembers of its data, to refuse an image in other units or with other bands."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from entroseg.classes.table import listed, name_key
from entroseg.errors import InputError
from entroseg.features.arrays import Array

_NOISE_BLOCKS = 256
# A band fits as far beyond the known range as this share of its width or its farthest end.
_MARGIN = 0.5
# A band that was positive may fall to this share of its lowest value.
_DIMMEST = 0.5
# One band alone rules a pixel out at this many margins, and most pixels so far out rule out all.
_FAR = 10
# An image in which fewer of the pixels fit is refused.
_LEAST_SHARE = 0.02
# With fewer distinct values, a narrow range may be a flat or clipped area.
_LEVELS = 24
# A year, alone or with its month, day and time. Before a unit, four digits are a wavelength.
_DATE = r"(?<![\d.])(19|20)\d\d(?![\d.]*[ _]*(nm|cm|[uμ]m|[gm]?hz))[\d_-]*(t[\d:]+)?"


@dataclass(frozen=True, eq=False)
class TrainingRange:
    """Of each band, in the image's own units."""

    lows: Array
    highs: Array
    least_spans: Array
    """The least that an image must span: nearly half of the faintest noise, or one grey level."""
    names: tuple[str, ...] | None = None

    def including(self, values: np.ndarray) -> "TrainingRange":
        """With ranges that also hold these (bands, N) values."""
        lows, highs = values.min(axis=1), values.max(axis=1)
        return replace(self, lows=np.fmin(self.lows, lows), highs=np.fmax(self.highs, highs))

    def check(
        self, blocks: np.ndarray, bands: Sequence[int], is_bytes: bool, only_units: bool
    ) -> None:
        """Refuse an image, from (bands, blocks, pixels), whose `bands` can be none of the classes.

        With `only_units`, one that may be in the right units passes: it could be all cloud.
        """
        values = _values(blocks)
        if not values.size:
            return
        used = np.isin(np.arange(len(values)), bands)
        lows, highs = self.lows[:, None], self.highs[:, None]
        margins = _MARGIN * np.max([highs - lows, -lows, highs], axis=0) + 1e-100
        beyond = (np.maximum(lows - values, values - highs) / margins)[used]
        outside = (beyond > 1) | ((lows > 0) & (values < _DIMMEST * lows))[used]
        far = (beyond > _FAR).any(axis=0)
        fitting = ~far & (outside.mean(axis=0) <= 0.5)
        narrow = used & (_span(np.sort(values)) < self.least_spans)
        narrow[narrow] = [len(np.unique(band)) >= _LEVELS for band in values[narrow]]
        if fitting.mean() < _LEAST_SHARE or far.mean() > 0.5:
            band = np.flatnonzero(used)[np.median(beyond, axis=1).argmax()]
        elif narrow.sum() > used.sum() / 2:
            band = narrow.argmax()
        elif is_bytes and self.highs[used].min() > 4 * 255:
            band = used.argmax()
        else:
            return
        if refusal := self._refusal(band, values[band], only_units):
            raise InputError(refusal)

    def check_scale(self, blocks: np.ndarray, bands: Sequence[int]) -> None:
        """Refuse decibels for linear values, or the reverse: no gain and offset converts them."""
        values = _values(blocks)
        if values.size and all(self._other_scale(band, values[band]) for band in bands):
            raise InputError(self._refusal(bands[0], values[bands[0]], only_units=False))

    def _other_scale(self, band: int, values: np.ndarray) -> str | None:
        known, found = (self.lows[band], self.highs[band]), np.quantile(values, [0.001, 0.999])
        # Decibels are mostly negative, and span some tens.
        was, now = (-100 < low < -5 and high < -low for low, high in (known, found))
        if was and found[0] >= 0:
            return "Was the model fitted on decibels, and is this image linear?"
        if now and known[0] >= 0:
            return "Is this image in decibels, and was the model fitted on linear values?"
        return None

    def _refusal(self, band: int, values: np.ndarray, only_units: bool) -> str | None:
        low, high = np.quantile(values, [0.001, 0.999])
        known_low, known_high = self.lows[band], self.highs[band]
        if other_scale := self._other_scale(band, values):
            cause = other_scale
        elif not 1 / 3 < (ratio := (high - low) / (known_high - known_low + 1e-300)) < 3 and ratio:
            size = f"{max(ratio, 1 / ratio):.3g} times as {'wide' if ratio > 1 else 'narrow'}"
            cause = f"That range is {size}: is it in other units, or of another bit depth?"
        elif only_units:
            return None
        else:
            cause = "Has it another offset, or is it another kind of image?"
        name = self.names[band] if self.names else band + 1
        where = f" in band {name}" if len(self.lows) > 1 else ""
        return (
            f"The image fits none of the model's classes. Its values{where} run from {low:.4g} to "
            f"{high:.4g}, and the model's from {known_low:.4g} to {known_high:.4g}. {cause} "
            "Convert it, or fit a new model."
        )


def training_range(samples: Iterable[np.ndarray]) -> TrainingRange | None:
    """One that each image passes, from its (bands, blocks, pixels). None if all are 0."""
    parts = []
    for blocks in samples:
        if (values := _values(blocks)).size:
            ordered = np.sort(values, axis=1)
            gaps = np.diff(ordered, axis=1)
            levels = gaps.min(axis=1, where=gaps > 0, initial=np.inf)
            noise = [np.sort(band[band > 0]) for band in blocks[:, :_NOISE_BLOCKS].std(axis=2)]
            faintest = np.array([band[len(band) // 50] if len(band) else 0 for band in noise])
            least_spans = np.minimum(np.maximum(levels, faintest * 0.45), _span(ordered))
            parts.append([ordered[:, 0], ordered[:, -1], least_spans])
    if not parts:
        return None
    lows, highs, least_spans = np.swapaxes(parts, 0, 1)
    return TrainingRange(lows.min(axis=0), highs.max(axis=0), least_spans.min(axis=0))


def band_order(known: Sequence[str], given: Sequence[str]) -> list[int] | None:
    """For each given band, its place among the known ones. None if they are other bands."""
    for pattern in (r"[\W_]|(?<!\d)0+(?=\d)", rf"{_DATE}|[\W_]|(?<!\d)0+(?=\d)"):
        # B04 is B4. The second pattern also drops dates, which change from image to image.
        ours, theirs = ([re.sub(pattern, "", name_key(n)) for n in each] for each in (known, given))
        if ours == theirs:
            return list(range(len(ours)))
        if sorted(ours) == sorted(theirs) and len(set(ours)) == len(ours):
            return [ours.index(name) for name in theirs]
    return None


def other_bands(known: Sequence[str], given: Sequence[str], owner: str) -> InputError:
    return InputError(
        f"Its bands are {listed(given)}, but those of {owner} are {listed(known)}. Pick those with "
        "--bands, by number if they are the same bands under other names."
    )


def _span(ordered: np.ndarray) -> np.ndarray:
    """What the middle four fifths of each band's sorted values span."""
    cut = ordered.shape[1] // 10
    return ordered[:, -1 - cut] - ordered[:, cut]


def _values(blocks: np.ndarray) -> np.ndarray:
    """Three pixels of each block, as (bands, N). Zeros say nothing of the units."""
    values = blocks[..., ::7].reshape(len(blocks), -1)
    return values[:, values.any(axis=0)]

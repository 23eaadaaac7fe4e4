"""From a file's stored numbers to the chosen bands, in their units and with their mask."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from entroseg.errors import InputError
from entroseg.io.names import index_of
from entroseg.io.stored import MAX_BANDS, Stored


class Values:
    """`chosen` are the bands that are given out, and `stored_bands` those that they need.

    `axis` is the stored axis of the bands, or -1 if there is none.
    """

    def __init__(
        self, stored: Stored, axis: int, bands: Sequence[int | str] | None, nodata: float | None
    ) -> None:
        self._stored, self._nodata = stored, nodata
        self.notes: list[str] = []
        count = 1 if axis < 0 else stored.shape[axis]
        if count > MAX_BANDS:
            raise InputError(f"it has {count:,} bands, and the limit is {MAX_BANDS:,}.")
        declared = axis < 0 or stored.axes[axis] == "C"
        names = stored.band_names if declared and len(stored.band_names) == count else [""] * count
        self.alphas = list(stored.alphas) if axis >= 0 and declared else []
        # Asking for the alpha band says that it holds data, such as near infrared.
        last = (count, names[-1].casefold())
        if count - 1 in self.alphas and any(
            (band.casefold() if isinstance(band, str) else band) in last for band in bands or ()
        ):
            self.alphas = []
        values = [band for band in range(count) if band not in self.alphas]
        self._coloured = stored.cmyk or (stored.palette is not None and len(values) == 1)
        self.names = [""] * 3 if self._coloured else [names[band] for band in values]
        chosen = [index_of(band, self.names, "band") for band in bands or ()]
        self.chosen = chosen or list(range(len(self.names)))
        self.by_number = bool(bands) and not any(isinstance(band, str) for band in bands or ())
        self._values = values if self._coloured else [values[band] for band in self.chosen]
        self.stored_bands = self._values + self.alphas
        if bands:
            self.notes.append(f"Using band{'s' * (len(bands) > 1)} {', '.join(map(str, bands))}.")
        if self.alphas:
            self.notes.append(f"Band {self.alphas[0] + 1} is alpha: 0 is missing.")
        if stored.dtype.kind == "c":
            self.notes.append("Complex pixels are read as intensity.")

    def interpret(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """`raw` holds the `stored_bands` along its first axis. The mask may be per band."""
        stored, pixels = self._stored, raw[: len(self._values)]
        present = [alpha != 0 for alpha in raw[len(self._values) :]]
        if pixels.dtype.kind == "b":
            pixels = pixels.astype(np.uint8)
        if stored.nodata is not None:
            present.append(_differs(pixels, stored.nodata))
        if self._nodata is not None and stored.rescale is not None:  # As stored, or as scaled.
            present.append(_differs(pixels, self._nodata))
        if stored.white is not None:
            pixels = stored.white - pixels
        if stored.cmyk:
            pixels = np.rint(pixels[:3] * (pixels[3] / stored.white)).astype(pixels.dtype)
        elif self._coloured and stored.palette is not None:
            pixels = stored.palette.T.take(pixels[0], axis=1, mode="clip")
            present.extend(alpha != 0 for alpha in pixels[3:])
        if self._coloured:
            present = [each.all(axis=0) if each.ndim == raw.ndim else each for each in present]
            pixels = pixels[self.chosen]
        elif stored.rescale is not None:
            per_band = len(stored.rescale[0]) > 1
            shape = (-1, *[1] * (pixels.ndim - 1))
            slopes, intercepts = (
                terms[self._values if per_band else [0]].reshape(shape) for terms in stored.rescale
            )
            pixels = (pixels * slopes + intercepts).astype(np.result_type(pixels, np.float32))
        if pixels.dtype.kind == "c":
            pixels = pixels.real**2 + pixels.imag**2
        elif pixels.dtype == np.float16:
            pixels = pixels.astype(np.float32)
        if self._nodata is not None:
            present.append(_differs(pixels, self._nodata))
        return pixels, reduce(np.logical_and, present) if present else None


def _differs(pixels: np.ndarray, nodata: float) -> np.ndarray:
    """Where each band lacks `nodata`, which is rounded as the pixels were."""
    if pixels.dtype.kind in "iu":
        return pixels != (int(nodata) if float(nodata).is_integer() else nodata)
    largest = float(np.finfo(pixels.dtype).max)
    if math.isclose(abs(nodata), largest, rel_tol=1e-5):  # Often written as -3.40282e+38.
        return pixels * math.copysign(1, nodata) < largest * (1 - 1e-5)
    with np.errstate(over="ignore"):
        return pixels != pixels.dtype.type(nodata)

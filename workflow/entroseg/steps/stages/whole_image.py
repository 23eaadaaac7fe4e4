"""An image that a stage reads whole, and whose grid its outputs take."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from entroseg.errors import InputError
from entroseg.io import arrays
from entroseg.io.inputs import OpenedInputs
from entroseg.io.windows import Scratch
from entroseg.memory import available_memory
from entroseg.source import Source, whole
from entroseg.steps.opening import open_inputs
from entroseg.steps.request import Inputs

_BYTES_A_VALUE = 64
_ALWAYS_FITS = 1 << 20


@dataclass(frozen=True, eq=False)
class WholeImage:
    sample: OpenedInputs
    bands: np.ndarray
    """(bands, *shape)"""
    mask: np.ndarray | None

    def read_labels(self, path: Path) -> np.ma.MaskedArray:
        return self.on_grid(self.sample.open_labels(path))

    def on_grid(self, labels: Source) -> np.ma.MaskedArray:
        """Masked where a pixel is unlabelled or does not count."""
        (values,), labelled = labels.read(whole(labels.shape))
        masks = [mask for mask in (labelled, self.mask) if mask is not None]
        return np.ma.masked_array(values, ~np.logical_and.reduce([np.ones_like(values), *masks]))

    def write_image(self, path: Path, bands: np.ndarray) -> None:
        arrays.write_image(path, bands, self.mask, self.sample.image)

    def write_labels(self, path: Path, labels: np.ndarray) -> None:
        arrays.write_labels(path, labels, self.sample.image)


@contextmanager
def whole_image(
    inputs: Inputs, memory: int | None = None, output: Path | None = None
) -> Iterator[WholeImage]:
    """Read the image, if `output` suits it. The numerical code's refusals get its name here."""
    sample = open_inputs(inputs, Scratch())
    if output:
        if output.exists() and any(map(output.samefile, sample.files.existing())):
            raise InputError(f"{output} is an input of this command. Choose another name.")
        arrays.check_name(output, sample.image)
    values = math.prod(sample.image.shape) * sample.image.max_bands
    if values > _ALWAYS_FITS and values * _BYTES_A_VALUE > (memory or available_memory()):
        raise InputError(
            f"{sample.image.path}: this command holds the whole image, for which it needs "
            f"{values * _BYTES_A_VALUE >> 20:,} MiB. `entroseg segment` works by tiles."
        )
    sample.check_not_empty()
    for note in sample.notes():
        logging.getLogger("entroseg").info(note)
    with sample.named_in_errors():
        yield WholeImage(sample, *sample.source.read(whole(sample.source.shape)))


def numbered(labels: np.ma.MaskedArray) -> np.ndarray:
    """The labels as 1..K in their order, and 0 where they are masked."""
    names = np.unique(labels.compressed())
    if not 1 <= len(names) <= 255:
        raise InputError(f"its label map must have 1 to 255 labels, not {len(names)}.")
    return np.where(labels.mask, 0, np.searchsorted(names, labels.data) + 1).astype(np.uint8)

"""One user's image, opened together with the files that go with it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.errors import InputError
from entroseg.io.formats import files_of
from entroseg.io.label_file import LabelFile, MaskFile
from entroseg.io.read import open_image
from entroseg.io.result_folder import digest
from entroseg.io.views import Masked
from entroseg.io.windows import Scratch
from entroseg.source import Source, Window
from entroseg.steps.request import Inputs
from entroseg.tiles import tiles

_LARGE_BYTES = 16 << 20


class Sample:
    """Opening reads the headers, and refuses files that lie on another grid."""

    def __init__(self, inputs: Inputs, scratch: Scratch) -> None:
        self.inputs, self.scratch = inputs, scratch
        self.image = open_image(inputs.images, scratch=scratch, **inputs.reading)
        self.source: Source = self.image
        if inputs.mask:
            mask = self._open(MaskFile, inputs.mask, inputs.mask_exclude or ())
            self.source = Masked(self.image, mask)
        self.truth = self.open_labels(inputs.truth, inputs.truth_ignore) if inputs.truth else None
        self.zones = _Zones(self.open_labels(inputs.zones)) if inputs.zones else None
        if inputs.model and not inputs.model.is_file():
            raise InputError(f"{inputs.model}: No such file.")

    def open_labels(self, path: Path, ignore: int | None = None) -> Source:
        return self._open(LabelFile, path, () if ignore is None else (ignore,))

    def _open(self, kind: type[LabelFile], path: Path, ignore: Sequence[int]) -> Source:
        file = kind(path, self.scratch, like=self.image, ignore=ignore)
        return file.on_grid_of(self.image, self.scratch)

    @property
    def files(self) -> list[Path]:
        return [file for files in self._files_by_role.values() for file in files]

    @cached_property
    def _files_by_role(self) -> dict[str, list[Path]]:
        given = self.inputs.files.items()
        return {role: [path] if role == "model" else files_of(path) for role, path in given}

    def notes(self) -> list[str]:
        """How the image was read."""
        grey = self.image.n_bands < self.image.max_bands
        return self.image.notes + ["Its three bands are equal, and are read as one."] * grey

    def check_not_empty(self) -> None:
        masks = (
            self.source.read(window)[1]
            for window in tiles(self.source.shape, bands=self.source.n_bands)
        )
        if not any(mask is None or mask.any() for mask in masks):
            outside = f", or outside the mask {self.inputs.mask}" if self.inputs.mask else ""
            raise InputError(
                f"{self.inputs.title}: every pixel is nodata, NaN or transparent{outside}."
            )

    def provenance(self) -> dict[str, Any]:
        """Each input's name and SHA-256. For several files, that of their digests in a row."""
        records = {}
        for role, path in self.inputs.files.items():
            digests = [_digest(file) for file in self._files_by_role[role]]
            joined = hashlib.sha256("".join(digests).encode()).hexdigest()
            records[role] = {
                "name": path.absolute().name,
                "sha256": digests[0] if len(digests) == 1 else joined,
            }
        return records


def _digest(file: Path) -> str:
    """Each frame of a large file is a sample, and it is read for all of them once."""
    status = file.stat()
    if status.st_size < _LARGE_BYTES:
        return digest(file)
    return _digest_while(file.absolute(), status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(64)
def _digest_while(file: Path, *unchanged: int) -> str:
    return digest(file)


@dataclass(frozen=True)
class _Zones:
    """Training zones, in which whatever is missing is unlabelled."""

    labels: Source
    n_bands = 1
    spacing = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.labels.shape

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        values, mask = self.labels.read(window)
        return values if mask is None else values * mask, None

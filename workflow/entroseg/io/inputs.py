"""One user's image, opened together with the files that go with it."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from entroseg.errors import InputError
from entroseg.io.assembly.views import Masked, Repeated
from entroseg.io.formats import files_of
from entroseg.io.image_file import ImageFile
from entroseg.io.label_file import LabelFile, MaskFile
from entroseg.io.read import open_image
from entroseg.io.result_folder import digest
from entroseg.io.tables.legend_file import read_legend
from entroseg.io.vectors import is_vector
from entroseg.io.windows import Scratch
from entroseg.source import Derived, Source, Window
from entroseg.steps.request import Inputs
from entroseg.tiles import tiles

if TYPE_CHECKING:
    from entroseg.io.vectors.reader import VectorFile

_LARGE_BYTES = 16 << 20


class Sample:
    """Opening reads the headers, and refuses files that lie on another grid."""

    def __init__(self, inputs: Inputs, scratch: Scratch, image: ImageFile | None = None) -> None:
        self.inputs, self.scratch = inputs, scratch
        self.image = image or open_image(inputs.images, scratch=scratch, **inputs.reading)
        self.source: Source = self.image
        self.truth: Source | None = None
        self.zones: Source | None = None
        self.truth_shapes: VectorFile | None = None
        self.zone_shapes: VectorFile | None = None
        if inputs.mask:
            self.source = Masked(self.image, self._open_mask(inputs.mask))
        if inputs.truth:
            field = inputs.truth_field or inputs.class_field
            self.truth_shapes = self._shapes(
                inputs.truth, inputs.truth_layer, field, ignore=inputs.truth_ignore
            )
            self.truth = self.truth_shapes or self.open_labels(inputs.truth, inputs.truth_ignore)
        if inputs.zones:
            self.zone_shapes = self._shapes(inputs.zones, inputs.zones_layer, inputs.class_field)
            self.zones = _Zones(self.zone_shapes or self.open_labels(inputs.zones))
        self.trained = self.zones
        """Where the model was trained. These pixels keep their label, and are not scored."""
        if (path := inputs.trained_on) and not inputs.zones:
            self.zone_shapes = self._shapes(path, inputs.zones_layer, inputs.class_field)
            self.trained = _Zones(self.zone_shapes or self.open_labels(path))
        self.edits = read_legend(inputs.legend) if inputs.legend else []
        """The rows of the user's legend."""
        if inputs.model and not inputs.model.is_file():
            raise InputError(f"{inputs.model}: No such file.")

    def open_labels(self, path: Path, ignore: int | None = None) -> Source:
        return self._open(LabelFile, path, () if ignore is None else (ignore,))

    def _open_mask(self, path: Path) -> Source:
        shapes = self._shapes(path, self.inputs.mask_layer, classes=False)
        if shapes is None:
            return self._open(MaskFile, path, self.inputs.mask_exclude or ())
        if self.inputs.mask_exclude not in (None, (1,)):
            raise InputError(f"{path}: polygons have the value 1, so `mask_exclude` can only be 1.")
        mask, depth = _Equal(shapes, 0 if self.inputs.mask_exclude else 1), self.image.depth_axis
        return mask if depth is None else Repeated(mask, self.image.shape, depth)

    def _shapes(self, path: Path, *choice: str | None, **options: Any) -> "VectorFile | None":
        if not is_vector(path):
            return None
        from entroseg.io.vectors.reader import VectorFile

        return VectorFile(path, self.image, *choice, **options)

    def _open(self, kind: type[LabelFile], path: Path, ignore: Sequence[int]) -> Source:
        file = kind(path, self.scratch, like=self.image, ignore=ignore)
        return file.on_grid_of(self.image, self.scratch)

    @property
    def files(self) -> list[Path]:
        return [file for files in self._files_by_role.values() for file in files]

    @cached_property
    def _files_by_role(self) -> dict[str, list[Path]]:
        given = self.inputs.files.items()
        return {
            role: [path] if role in ("model", "legend") else files_of(path) for role, path in given
        }

    def notes(self) -> list[str]:
        """How the image was read."""
        grey = self.image.n_bands < self.image.max_bands
        return self.image.notes + ["Its three bands are equal, and are read as one."] * grey

    def with_zone_names(self, message: str) -> str:
        """The numerical code knows zones by number alone."""
        names = self.zone_shapes.names if self.zone_shapes else {}

        def named(zone: re.Match[str]) -> str:
            return f"{zone[0]} ({names[int(zone[1])]})" if int(zone[1]) in names else zone[0]

        return re.sub(r"Training zone (\d+)", named, message)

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


class _Zones(Derived):
    """Training zones, in which whatever is missing is unlabelled."""

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        values, mask = self.source.read(window)
        return values if mask is None else values * mask, None


@dataclass(frozen=True, eq=False)
class _Equal(Derived):
    """True where a source has one value."""

    value: int

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        return self.source.read(window)[0] == self.value, None

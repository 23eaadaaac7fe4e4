"""One image, opened together with its mask, zones, truth and legend."""

import hashlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from entroseg.errors import InputError
from entroseg.io.assembly.views import Masked, Repeated
from entroseg.io.formats import files_of
from entroseg.io.image_file import ImageFile
from entroseg.io.in_memory import array_file
from entroseg.io.label_file import LabelFile, MaskFile
from entroseg.io.read import image_of
from entroseg.io.result_folder import digest
from entroseg.io.tables.legend_file import read_legend
from entroseg.io.vectors import is_vector
from entroseg.io.windows import Scratch
from entroseg.legend import Entry
from entroseg.source import ArraySource, Derived, Source, Window, read_marks, whole
from entroseg.tiles import tiles

if TYPE_CHECKING:
    from entroseg.io.vectors.reader import VectorFile

_LARGE_BYTES = 16 << 20


class OpenedInputs:
    """Adding a file reads its header, and refuses one that lies on another grid."""

    loaded_bytes = 16 << 20
    """`load` reads an image up to this size into memory."""

    def __init__(
        self, image: ImageFile, scratch: Scratch, array: ArraySource | None = None
    ) -> None:
        self.image, self.scratch = image, scratch
        self.source: Source = array or image
        """The image's pixels under the mask."""
        self.coordinates = array.coordinates if array else None
        self.title = ""
        """The image, as messages name it. An array has no name."""
        self.paths: dict[str, Path] = {}
        """The files that were given, by their role."""
        self.reading: dict[str, Any] = {}
        """The options that they were read with."""
        self.zones: Source | None = None
        self.trained: Source | None = None
        """Where the model was trained. These pixels keep their label, and are not scored."""
        self.truth: Source | None = None
        self.truth_shapes: VectorFile | None = None
        self.zone_shapes: VectorFile | None = None
        self.edits: list[Entry] = []
        """The rows of the user's legend."""
        self._files: dict[str, dict[Path, tuple[int, ...] | None]] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Open files do not pickle, so a result that has loaded its pixels keeps the header."""
        header = image_of(self.image, np.empty(0), np.empty(0))
        return vars(self) | {"image": header, "scratch": None, "zone_shapes": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        image = array_file(state["source"], state["image"])
        vars(self).update(state, image=image, scratch=Scratch())

    def name_image(self, paths: Sequence[Path], reading: Mapping[str, Any]) -> None:
        first, *others = paths
        self.title = f"{first} and {len(others)} more" if others else str(first)
        self.reading = {name: value for name, value in reading.items() if value is not None}
        for number, path in enumerate(paths, 1):
            self.add_file(f"image_{number}" if number > 1 else "image", path, files_of(path))

    def add_file(self, role: str, path: Path, files: Sequence[Path]) -> None:
        """Record an input, so that it is not overwritten, and the summary lists its digest."""
        self.paths[role], self._files[role] = path, {file: _stamp(file) for file in files}

    def add_mask(
        self, mask: Path | np.ndarray, exclude: Sequence[int] = (), layer: str | None = None
    ) -> None:
        shape, depth = self.image.shape, self.image.depth_axis
        if isinstance(mask, np.ndarray):
            if mask.shape != shape:
                raise InputError(f"The mask's grid is {mask.shape}, but the image's is {shape}.")
            inside: Source = ArraySource(mask[None])
        elif shapes := self._shapes("mask", mask, layer, classes=False):
            if tuple(exclude) not in ((), (1,)):
                raise InputError(
                    f"{mask}: polygons have the value 1, so `mask_exclude` can only be 1."
                )
            inside = _Equal(shapes, 0 if exclude else 1)
            inside = inside if depth is None else Repeated(inside, shape, depth)
        else:
            inside = self._open(MaskFile, mask, exclude)
        masked = Masked(self.source, inside)
        if isinstance(self.source, ArraySource):
            self.source = replace(self.source, mask=masked.read(whole(shape))[1])
        else:
            self.source = masked

    def add_truth(
        self, path: Path, layer: str | None, field: str | None, ignore: int | None
    ) -> None:
        self.truth_shapes = self._shapes("truth", path, layer, field, ignore=ignore)
        self.truth = self.truth_shapes or self.open_labels(path, ignore)

    def add_zones(
        self,
        zones: Path | Source,
        layer: str | None = None,
        field: str | None = None,
        role: str = "zones",
    ) -> None:
        """As `trained_on`, they teach nothing: the model has learnt from them already."""
        if isinstance(zones, Path):
            self.zone_shapes = self._shapes(role, zones, layer, field)
            zones = self.zone_shapes or self.open_labels(zones)
        self.trained = _Zones(zones)
        self.zones = self.trained if role == "zones" else None

    def add_legend(self, path: Path) -> None:
        self.edits = read_legend(path)
        self.add_file("legend", path, [path])

    def open_labels(self, path: Path, ignore: int | None = None) -> Source:
        return self._open(LabelFile, path, () if ignore is None else (ignore,))

    def _shapes(
        self, role: str, path: Path, *choice: str | None, **options: Any
    ) -> "VectorFile | None":
        self.add_file(role, path, files_of(path))
        if not is_vector(path):
            return None
        from entroseg.io.vectors.reader import VectorFile

        return VectorFile(path, self.image, *choice, **options)

    def _open(self, kind: type[LabelFile], path: Path, ignore: Sequence[int]) -> Source:
        file = kind(path, self.scratch, like=self.image, ignore=ignore)
        return file.on_grid_of(self.image, self.scratch)

    @property
    def bands_by_number(self) -> bool:
        return any(isinstance(band, int) for band in self.reading.get("bands", ()))

    def match_bands(self, n_bands: int, other: str) -> None:
        """Read three equal bands as three if `other` has three. Refuse any other count."""
        image = self.image
        if n_bands == image.max_bands:
            image.keep_all_bands()
        if image.n_bands != n_bands:
            raise InputError(
                f"{image.path}: it has {image.n_bands} band{'s' * (image.n_bands > 1)}, "
                f"but {other} has {n_bands}."
            )

    def load(self) -> None:
        """Take the pixels into memory of our own, unless they are large. They are read often."""
        source, window = self.source, whole(self.source.shape)
        size = math.prod(source.shape) * source.n_bands * self.image.dtype.itemsize
        if isinstance(source, ArraySource):
            self.source = source.kept()
        elif size <= self.loaded_bytes:
            self.source = ArraySource(*source.read(window), source.spacing)
        if self.trained and size <= self.loaded_bytes:
            self.trained = ArraySource(self.trained.read(whole(self.trained.shape))[0])
            self.zones = self.zones and self.trained

    def check_unchanged(self) -> None:
        """Refuse to read an image again that is no longer the one that was segmented."""
        if isinstance(self.source, ArraySource):
            self.source.check_unchanged()
        elif changed := self.paths.keys() - self._unchanged():
            raise InputError(
                f"{self.paths[min(changed)]} was changed after the image was segmented, and a "
                "result keeps no copy of so large an image."
            )

    def check_not_empty(self) -> None:
        windows = tiles(self.source.shape, bands=self.source.n_bands)
        masks = (self.source.read(window)[1] for window in windows)
        if not any(mask is None or mask.any() for mask in masks):
            outside = f", or outside the mask {self.paths['mask']}" if "mask" in self.paths else ""
            raise InputError(f"{self.title}: every pixel is nodata, NaN or transparent{outside}.")

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """The numerical code knows no file, so its refusals get the image's name here."""
        try:
            yield
        except InputError as error:
            paths = [self.scratch.folder, self.image.path, *self.paths.values()]
            if str(error).startswith(tuple(map(str, paths))):
                raise
            named = f"{self.title}: " * bool(self.title) + self.with_zone_names(str(error))
            raise InputError(named) from None

    def with_zone_names(self, message: str) -> str:
        """The numerical code knows zones by number alone."""
        names = self.zone_shapes.names if self.zone_shapes else {}

        def named(zone: re.Match[str]) -> str:
            return f"{zone[0]} ({names[int(zone[1])]})" if int(zone[1]) in names else zone[0]

        return re.sub(r"Training zone (\d+)", named, message)

    def notes(self) -> list[str]:
        """How the image was read."""
        grey = self.image.n_bands < self.image.max_bands
        return self.image.notes + ["Its three bands are equal, and are read as one."] * grey

    @property
    def files(self) -> list[Path]:
        return [file for files in self._files.values() for file in files if file.exists()]

    def provenance(self) -> dict[str, Any]:
        """Each input's name and SHA-256. For several files, that of their digests in a row."""
        records = {}
        for role in self._unchanged():
            digests = [_digest(file) for file in self._files[role]]
            joined = hashlib.sha256("".join(digests).encode()).hexdigest()
            records[role] = {
                "name": self.paths[role].absolute().name,
                "sha256": digests[0] if len(digests) == 1 else joined,
            }
        return records

    def _unchanged(self) -> list[str]:
        stamps = self._files.items()
        return [role for role, files in stamps if all(_stamp(f) == files[f] for f in files)]


def _stamp(file: Path) -> tuple[int, ...] | None:
    status = file.stat() if file.exists() else None
    return status and (status.st_size, status.st_ino, status.st_ctime_ns)


def _digest(file: Path) -> str:
    """Each frame of a large file is a sample, and it is read for all of them once."""
    is_large = file.stat().st_size >= _LARGE_BYTES
    return _digest_while(file.absolute(), _stamp(file)) if is_large else digest(file)


@lru_cache(64)
def _digest_while(file: Path, stamp: object) -> str:
    return digest(file)


class _Zones(Derived):
    """Training zones, in which whatever is missing is unlabelled."""

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        return read_marks(self.source, window)[None], None


@dataclass(frozen=True, eq=False)
class _Equal(Derived):
    """True where a source has one value."""

    value: int

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        return self.source.read(window)[0] == self.value, None

"""One image, opened together with its mask, zones, truth and legend."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from entroseg.classes.legend import Legend
from entroseg.classes.table import Class, ClassTable
from entroseg.classes.zones import Zones
from entroseg.errors import EmptyImageError, InputError
from entroseg.io.assembly.views import Masked, Repeated
from entroseg.io.digests import InputFiles
from entroseg.io.formats import files_of
from entroseg.io.image_file import ImageFile
from entroseg.io.label_file import LabelFile, MaskFile
from entroseg.io.names import image_roles, image_title
from entroseg.io.stored import blamed_on
from entroseg.io.tables.legend import read_legend
from entroseg.io.vectors import is_vector
from entroseg.io.windows import Scratch
from entroseg.prediction.fitted import Fitted
from entroseg.sampling.prepared import Preparation, prepared
from entroseg.settings import Settings
from entroseg.sizes import METRES
from entroseg.source import ArraySource, Derived, Source, Turn, Window, read_by_band, whole
from entroseg.tiles import tiles

if TYPE_CHECKING:
    from entroseg.io.vectors.reader import VectorFile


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
        self.files = InputFiles()
        self.reading: dict[str, Any] = {}
        """The options that they were read with."""
        self.turn = Turn()
        """From the caller's array to the image."""
        self.memory: int | None = None
        """The budget, in bytes."""
        self.given_zones: Zones | None = None
        self.zones: Source | None = None
        self.trained: Source | None = None
        """Where the model was trained, once `use_classes` has given those pixels their labels."""
        self.warnings: list[str] = []
        self.preparation = Preparation()
        """What `load` has done to `source`."""
        self.lent_pixels: np.ndarray | None = None
        """(bands, N) of other images, from which `load` estimates a band that this one lacks."""
        self.truth: Source | None = None
        self.truth_shapes: VectorFile | None = None
        self.truth_classes: dict[int, Class] = {}
        """Those that the truth names or lists, by the value that it holds for each."""
        self.legend = Legend()
        self._classes, self._trains = ClassTable(), False

    def __getstate__(self) -> dict[str, Any]:
        """Open files do not pickle, so a result that has loaded its pixels keeps the header."""
        image, zones = self.image, self.given_zones
        header = replace(
            image.as_stored(np.asarray),
            shape=(image.n_bands, *image.shape),
            band_names=image.band_names or (),
            spacing=dict(zip(image.letters, image.own_spacing or (), strict=False)),
        )
        zones = replace(zones, source=self.trained) if zones and self.trained else None
        kept = header, image.spacing, image.unit, self.notes()
        return vars(self) | {"image": kept, "scratch": None, "given_zones": zones}

    def __setstate__(self, state: dict[str, Any]) -> None:
        header, spacing, unit, notes = state["image"]
        image = ImageFile(Path("the image"), header, scratch := Scratch())
        image.keep_all_bands()
        image.spacing, image.unit, image.notes = spacing, unit, notes
        vars(self).update(state, image=image, scratch=scratch)

    def name_image(self, paths: Sequence[Path], reading: Mapping[str, Any]) -> None:
        self.title = image_title(paths)
        self.reading = {name: value for name, value in reading.items() if value is not None}
        for role, path in image_roles(paths).items():
            self.files.add(role, path, files_of(path))

    @property
    def paths(self) -> dict[str, Path]:
        """The files that were given, by their role."""
        return self.files.paths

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
            inside = self._open(MaskFile, mask, exclude)[0]
        masked = Masked(self.source, inside)
        if isinstance(self.source, ArraySource):
            known: Any = masked.read_bands(whole(shape))[1]
            self.source = replace(self.source, mask=None if known is None else known.any(axis=0))
        else:
            self.source = masked

    def add_truth(
        self, path: Path, layer: str | None, field: str | None, ignore: int | None
    ) -> None:
        self.truth_shapes = shapes = self._shapes("truth", path, layer, field)
        if shapes:
            listing = enumerate(shapes.classes, start=1)
            self.truth_classes = {n: c for n, c in listing if ignore is None or c.code != ignore}
            self.truth = shapes
        else:
            self.truth, named = self._open(LabelFile, path, () if ignore is None else (ignore,))
            self.truth_classes = {each.code or 0: each for each in named}

    def add_zones(
        self,
        zones: Path | Source,
        layer: str | None = None,
        field: str | None = None,
        role: str = "zones",
    ) -> None:
        """With the role `trained_on`, the model has already been trained on them."""
        if not isinstance(zones, Path):
            self.given_zones = Zones.of_raster(zones)
        elif shapes := self._shapes(role, zones, layer, field):
            self.given_zones = Zones(shapes, dict(enumerate(shapes.classes, start=1)))
        else:
            with blamed_on(zones):
                self.given_zones = Zones.of_raster(*self._open(LabelFile, zones, ()))
        self._trains = role == "zones"
        self.use_classes(ClassTable().including(self.zone_classes))

    @property
    def zone_classes(self) -> list[Class]:
        return list(self.given_zones.classes.values()) if self.given_zones else []

    def use_classes(self, table: ClassTable) -> None:
        """Give the zones the labels of this table."""
        if self.given_zones:
            self._classes, self.trained = table, self.given_zones.labelled(table)
            if math.prod(self.trained.shape) <= self.loaded_bytes:
                self.trained = ArraySource(self.trained.read(whole(self.trained.shape))[0])
            self.zones = self.trained if self._trains else None

    def lost_classes(self, table: ClassTable) -> list[str]:
        """A warning for each class of the zones which the model does not have."""
        pairs = zip(self.zone_classes, table.find(self.zone_classes), strict=True)
        lost = [each for each, row in pairs if row is None and table.is_supervised]
        return [
            f"Training zone {each} holds no pixel that counts, so it is no class. "
            "It lies on missing pixels, off the image or between the pixels' centres."
            for each in lost
        ]

    def add_legend(self, path: Path) -> None:
        self.legend = read_legend(path)
        self.files.add("legend", path)

    def open_labels(self, path: Path, ignore: int | None = None) -> Source:
        return self._open(LabelFile, path, () if ignore is None else (ignore,))[0]

    def _shapes(
        self, role: str, path: Path, *choice: str | None, **options: Any
    ) -> "VectorFile | None":
        self.files.add(role, path, files_of(path))
        if not is_vector(path):
            return None
        from entroseg.io.vectors.reader import VectorFile

        shapes = VectorFile(path, self.image, self.scratch, *choice, **options)
        if shapes.unclassified:
            self.warnings.append(f"{path.name}: {shapes.unclassified} shapes have no class.")
        return shapes

    def _open(
        self, kind: type[LabelFile], path: Path, ignore: Sequence[int]
    ) -> tuple[Source, Sequence[Class]]:
        file = kind(path, self.scratch, like=self.image, ignore=ignore)
        return file.on_grid_of(self.image, self.scratch), file.classes

    @property
    def metres(self) -> float | None:
        """The size of the unit of the image's spacing, if that is known."""
        return METRES.get(self.image.unit or "")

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

    def load(
        self, settings: Settings, model: Fitted | None = None, *, in_memory: bool = True
    ) -> None:
        """Make `source` what a model is to see: with its gaps estimated and its fill masked.

        The pixels come into memory of our own, unless they are large. They are read often.
        """
        source, examples = self.observed, self.lent_pixels
        size = math.prod(source.shape) * source.n_bands * self.image.dtype.itemsize
        order = model and model.band_order(self.image.band_names, self.bands_by_number)
        order = order or list(range(source.n_bands))
        if model and model.examples is not None:
            examples = model.examples[np.argsort(order)]
        self.source, self.preparation = prepared(
            source.kept() if isinstance(source, ArraySource) else source,
            settings,
            self.trained,
            usual_fill=model.fill if model else None,
            examples=examples,
            in_memory=in_memory and size <= self.loaded_bytes,
        )
        if model and examples is None and (completed := self.preparation.completed):
            needed = [order[band] for band in model.features.bands]
            for band in np.intersect1d(completed.absent, needed).astype(int):
                name = self.image.band_labels[band]
                raise InputError(f"Band {name} has no value, and the model needs it.")

    @property
    def observed(self) -> Source:
        """`source` without the estimates that fill its gaps."""
        completed = self.preparation.completed
        return completed.source if completed else self.source

    def check_unchanged(self) -> None:
        """Refuse to read an image again that is no longer the one that was segmented."""
        source = self.source
        while isinstance(source, Derived):
            source = source.source
        if isinstance(source, ArraySource):
            source.check_unchanged()
        elif changed := self.files.changed():
            raise InputError(
                f"{self.paths[min(changed)]} was changed after the image was segmented, and a "
                "result keeps no copy of so large an image."
            )

    def check_not_empty(self) -> None:
        windows = tiles(self.source.shape, bands=self.source.n_bands)
        masks = (read_by_band(self.source, w)[1] for w in windows)
        if not any(mask is None or mask.any() for mask in masks):
            outside = f", or outside the mask {self.paths['mask']}" if "mask" in self.paths else ""
            raise EmptyImageError(
                f"{self.title}: every pixel is nodata, NaN or transparent{outside}."
            )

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
            raise type(error)(named) from None

    def with_zone_names(self, message: str) -> str:
        """The numerical code knows zones by their labels alone."""
        rows = {row.label: row for row in self._classes.rows if row.key}

        def named(zone: re.Match[str]) -> str:
            return f"Training zone {rows.get(int(zone[1]), zone[1])}"

        return re.sub(r"Training zone (\d+)", named, message)

    def notes(self) -> list[str]:
        """How the image was read."""
        grey = self.image.n_bands < self.image.max_bands
        notes = self.image.notes + ["Its three bands are equal, and are read as one."] * grey
        return list(dict.fromkeys(notes + self.preparation.notes()))


@dataclass(frozen=True, eq=False)
class _Equal(Derived):
    """True where a source has one value."""

    value: int

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        return self.source.read(window)[0] == self.value, None

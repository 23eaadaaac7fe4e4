"""Files that hold labels or a mask, in any format that an image may have."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from entroseg.classes.table import Class
from entroseg.errors import InputError
from entroseg.io.assembly.grids import Grid, aligned, covered_share
from entroseg.io.assembly.opening import open_slices_of
from entroseg.io.assembly.views import Repeated, Resampled
from entroseg.io.choice import Choice, Undecided
from entroseg.io.formats import format_of, open_stored
from entroseg.io.image_file import ImageFile
from entroseg.io.names import plural_of
from entroseg.io.stored import Stored, blamed_on
from entroseg.io.windows import Scratch
from entroseg.source import Source, Window


class LabelFile:
    """One band of whole numbers. `ignore` and the file's nodata are unlabelled.

    With `like`, it is read as that image was: as a volume, or at the same frame or page.
    """

    n_bands = 1
    spacing = None

    def __init__(
        self,
        path: Path,
        scratch: Scratch,
        *,
        subimage: int | str | None = None,
        frame: int | None = None,
        axes: str | None = None,
        like: ImageFile | None = None,
        ignore: Sequence[int] = (),
    ) -> None:
        self._ignore = ignore
        with blamed_on(path):
            stack = bool(axes) or (like is not None and len(like.shape) == 3)
            try:
                stored = self._open(path, Choice(subimage, frame, stack), scratch)
            except Undecided as several:
                if like is None:
                    raise
                number = _same_part(like, len(several.names), several.kind)
                stored = self._open(path, Choice(number), scratch)
            if like is not None:
                axes, frame = _reading_like(like, stored)
            elif stored.scene.kind == "page":
                frame = None
            self.file = ImageFile(path, stored, scratch, frame=frame, axes=axes)
        self.shape = self.file.shape

    @property
    def classes(self) -> Sequence[Class]:
        """Those that the file names: in its own metadata, or in GDAL's .aux.xml beside it."""
        if not (sidecar := Path(f"{self.file.path}.aux.xml")).is_file():
            return self.file.stored.classes
        with blamed_on(sidecar):
            names = enumerate(ElementTree.parse(sidecar).iterfind(".//CategoryNames/Category"))
            return [Class(n, each.text) for n, each in names if each.text and each.text != str(n)]

    def on_grid_of(self, image: ImageFile, scratch: Scratch) -> Source:
        with blamed_on(self.file.path):
            source = self._laid_on(Grid.of(image), image, scratch)
        if source is None:
            raise InputError(
                f"{self.file.path} is not on the grid of {image.path}: it has "
                f"{Grid.of(self.file)}, and the image has {Grid.of(image)}."
            )
        return source

    def _laid_on(self, grid: Grid, image: ImageFile, scratch: Scratch) -> Source | None:
        own = Grid.of(self.file)
        if not self.file.stored.sparse or (indices := grid.indices_in(own)) is None:
            return aligned(self, own, grid)
        return Resampled(self, grid.shape, indices, scratch) if covered_share(grid, own) else None

    def _open(self, path: Path, choice: Choice, scratch: Scratch) -> Stored:
        if format_of(path) is None:
            return open_slices_of(path, scratch, self._prepare)
        stored = open_stored(path, choice)
        self._prepare(stored)
        return stored

    def _prepare(self, stored: Stored) -> None:
        if stored.lossy:
            raise InputError("JPEG blurs labels into values that are none. Save it as PNG or TIFF.")
        colours = _optimised_colours(stored)
        if colours is None or (colours != colours[:, :1]).any():
            _use_indices(stored)

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        values, mask = self.file.read(window)
        if len(values) > 1 and self.file.geometry.pyramid:  # Painted on some of its channels.
            if ((values != 0) & (values != values.max(axis=0))).any():
                raise InputError(f"{self.file.path}: its channels label one pixel differently.")
            values = values.max(axis=0, keepdims=True)
        elif len(values) == 3 and values.dtype == np.uint8:
            red, green, blue = values.astype(np.int32)
            values = (red << 16 | green << 8 | blue)[None]
        elif len(values) > 1:
            raise InputError(f"{self.file.path}: a label map has one band, not {len(values)}.")
        if values.dtype.kind == "f":
            values = values if mask is None else np.where(mask, values, 0)
            rounded = np.rint(values)
            # NIfTI's rescaling leaves whole numbers a little off.
            if (strays := values[(abs(values - rounded) > 0.01) | (abs(values) >= 2**31)]).size:
                raise InputError(
                    f"{self.file.path}: labels must be whole numbers, and it holds {strays[0]:g}."
                )
            values = rounded.astype(np.int32)
        for ignored in self._ignore:
            mask = (values[0] != ignored) & (True if mask is None else mask)
        return values, mask


class MaskFile(LabelFile):
    """True where the file is neither 0, nor black, nor missing.

    With values to `ignore`, it is true wherever the file holds another.
    """

    def _prepare(self, stored: Stored) -> None:
        colours = _optimised_colours(stored)
        if self._ignore:
            super()._prepare(stored)
        elif colours is None or colours.any(axis=1).all():
            _use_indices(stored)

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        if self._ignore:
            return np.asarray(super().read(window)[1])[None], None
        values, mask = self.file.read(window)
        marked = values > 127 if self.file.stored.lossy else values != 0
        inside = np.asarray(marked.any(axis=0))[None]
        return inside if mask is None else inside & mask, None

    def _laid_on(self, grid: Grid, image: ImageFile, scratch: Scratch) -> Source | None:
        """A plane serves every slice, and a mask of other pixels is resampled if it covers all."""
        if len(self.shape) < len(grid.shape) and image.depth_axis is not None:
            plane = self._laid_on(grid.plane(image.depth_axis), image, scratch)
            return plane and Repeated(plane, grid.shape, image.depth_axis)
        own = Grid.of(self.file)
        source = super()._laid_on(grid, image, scratch)
        if source or (indices := grid.indices_in(own)) is None:
            return source
        # A coarse grid may stop a part of a pixel short.
        slack = 1 - min(grid.steps.prod() / own.steps.prod(), 1) ** (1 / len(self.shape))
        if covered_share(own, grid, slack) < 1:
            return None
        # A scan has no CRS: only its extent shows that the mask is in the same space.
        if not grid.on_map and covered_share(grid, own, own.steps.max() / grid.steps.min()) < 1:
            return None
        image.notes.append(f"{self.file.path.name} is resampled by the nearest pixel.")
        return Resampled(self, grid.shape, indices, scratch)


def _reading_like(image: ImageFile, stored: Stored) -> tuple[str | None, int | None]:
    """The axes and the frame that read a mask or label map as its image was read."""
    long = [
        pair
        for pair in zip(stored.axes, stored.shape, strict=True)
        if pair[1] > 1 or pair[0] in "YX"
    ]
    letters, lengths = "".join(axis for axis, _ in long), dict(long)
    space = len(letters.replace("C", ""))
    if letters == "???" and (len(image.shape) == 3 or image.position):
        return ("ZYX", None) if len(image.shape) == 3 else ("ZYX", _same_part(image, long[0][1]))
    if letters == "CYX" and image.letters == "ZYX" and lengths["C"] == image.shape[0]:
        return "ZYX", None  # A GeoTIFF holds a volume's slices as bands.
    if "Y" not in letters or space < 3:
        return None, None
    if space == 3 and len(image.shape) == 3:
        return letters.replace("T", "Z").replace("?", "Z"), None
    outer = next(axis for axis in "T?Z" if axis in letters)
    if outer == "Z" and image.position is None:
        return None, None
    return None, _same_part(image, lengths[outer])


def _same_part(image: ImageFile, count: int, kind: str = "frame") -> int:
    if image.position is None or image.position[1] != count:
        raise InputError(
            f"it holds {count} {plural_of(kind)}, and the image has "
            f"{image.position[1] if image.position else 'one'}. Save it as one map of labels, "
            "or as one for each of the image's."
        )
    return image.position[0]


def _optimised_colours(stored: Stored) -> np.ndarray | None:
    """The palette, if a PNG optimiser may have made it. Its colours are then the values.

    If it repeats a colour, or the file lies on a map, the indices are the values.
    """
    if stored.palette is None or stored.geometry.on_map:
        return None
    colours = stored.palette[:, :3]
    return colours if len(np.unique(colours, axis=0)) == len(colours) > 1 else None


def _use_indices(stored: Stored) -> None:
    if stored.palette is not None:
        transparent = np.flatnonzero(stored.palette[:, 3:] == 0)
        if stored.nodata is None and len(transparent):
            stored.nodata = int(transparent[0])
        stored.palette = None

"""Shapes laid on an image's grid, and drawn a window at a time."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyproj
import rasterio.features
import shapely
from affine import Affine

from entroseg.errors import InputError
from entroseg.io.image_file import ImageFile
from entroseg.io.stored import blamed_on
from entroseg.io.vectors.features import Features, read_features
from entroseg.io.windows import Cell, cell_window, extent, gather
from entroseg.source import Window

_CELL = (512, 512)
# An edge that is straight in one CRS is curved in another.
_SEGMENTS = 256


class VectorFile:
    """A plane of whole numbers, which is missing where no shape lies.

    A polygon takes the pixels whose centres it holds, and a line or a point those that it falls
    in. Of two shapes that overlap, the smaller lies on top.
    """

    n_bands = 1
    spacing = None

    def __init__(
        self,
        path: Path,
        image: ImageFile,
        layer: str | None = None,
        field: str | None = None,
        *,
        classes: bool = True,
        ignore: int | None = None,
    ) -> None:
        self.path = path
        self.shape = tuple(n for at, n in enumerate(image.shape) if at != image.depth_axis)
        with blamed_on(path):
            if classes and image.depth_axis is not None:
                raise InputError(
                    f"shapes are flat, and {image.path} is a volume. Give a label map."
                )
            features = read_features(path, layer, field, classes=classes)
            shapes = _in_pixels(features, image)
        self.names, self.numbered = features.names, features.numbered
        shapes, owners = shapely.get_parts(shapes, return_index=True)
        order = np.argsort(-shapely.area(shapes), kind="stable")
        self._shapes, self.classes = shapes[order], features.classes[owners[order]]
        self._ignore = ignore if self.numbered else None
        self._tree = shapely.STRtree(self._shapes)
        self._drawn = lru_cache(16)(self._draw)
        if not classes and not shapely.area(self._shapes).any():
            raise InputError(f"{path}: a mask needs polygons, and it has only points or lines.")
        if not len(self._tree.query(shapely.box(0, 0, *self.shape[::-1]), "intersects")):
            raise InputError(
                f"{path}: none of its shapes lies on {image.path}. Its CRS is "
                f"{(features.crs or 'not given')[:60]}."
            )

    def renumber(self, numbers: Mapping[int, int]) -> None:
        self.classes = np.array([numbers[number] for number in self.classes.tolist()], np.int32)
        self.names = {numbers[number]: name for number, name in self.names.items()}

    def points(self) -> tuple[np.ndarray, np.ndarray] | None:
        """If all shapes are points, the row and column of those on the image, and their classes."""
        if shapely.get_dimensions(self._shapes).any():
            return None
        places = np.floor(shapely.get_coordinates(self._shapes)[:, ::-1])
        kept = ((places >= 0) & (places < self.shape)).all(axis=1) & (self.classes != self._ignore)
        return places[kept].astype(np.int64), self.classes[kept]

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        drawn = gather(window, _CELL, np.dtype(np.int32), lambda at, part: self._drawn(at)[part])
        values, present = self.classes[drawn], drawn >= 0
        if self._ignore is not None:
            present &= values != self._ignore
        return np.where(present, values, 0)[None], present

    def _draw(self, cell: Cell) -> np.ndarray:
        """Each pixel's shape, or -1. Lines are drawn on fixed cells, to be alike in any window."""
        rows, columns = window = cell_window(cell, _CELL, self.shape)
        box = columns.start - 1, rows.start - 1, columns.stop + 1, rows.stop + 1
        near = np.sort(self._tree.query(shapely.box(*box), "intersects"))
        drawn = np.full(extent(window), -1, np.int32)
        if len(near):
            shapes = zip(self._shapes[near], near.tolist(), strict=True)
            corner = Affine.translation(columns.start, rows.start)
            rasterio.features.rasterize(shapes, out=drawn, transform=corner)
        return drawn


def _in_pixels(features: Features, image: ImageFile) -> np.ndarray:
    """With x across and y down, from the corner of the first pixel."""
    shapes, geometry = features.shapes, image.geometry
    left, bottom, right, top = bounds = shapely.total_bounds(shapes)
    crs = pyproj.CRS(features.crs).to_2d() if features.crs else None
    # GeoJSON that names no CRS passes for longitude and latitude, whatever its numbers are.
    if crs and crs.is_geographic and (abs(bounds) > [360, 90, 360, 90]).any():
        crs = None
    if geometry.transform is None:
        if geometry.on_map or geometry.kind == "medical":
            raise InputError(f"{image.path} has no grid on a map to lay it on. Give a label map.")
        if crs and crs.is_projected:
            raise InputError(f"it lies on a map, and {image.path} has no place on one.")
        # A GIS hangs a plain picture below the x axis.
        return shapely.transform(shapes, lambda xy: xy * [1, -1 if top + bottom < 0 else 1])
    if crs and geometry.crs and crs != (target := pyproj.CRS(geometry.crs.wkt).to_2d()):
        if longest := max(right - left, top - bottom):
            shapes = shapely.segmentize(shapes, longest / _SEGMENTS)
        onto_map = pyproj.Transformer.from_crs(crs, target, always_xy=True)
        shapes = shapely.transform(shapes, onto_map.transform, interleaved=False)
    matrix = np.reshape(~geometry.transform, (3, 3))[:2]
    # What cannot be projected is far from the image.
    return shapely.transform(
        shapes,
        lambda xy: np.nan_to_num(xy, posinf=1e12, neginf=-1e12) @ matrix[:, :2].T + matrix[:, 2],
    )

"""Shapes laid on an image's grid. Each part of the grid is drawn once."""

from pathlib import Path

import numpy as np
import rasterio.features
import shapely
from affine import Affine

from entroseg.errors import InputError
from entroseg.io.image_file import ImageFile
from entroseg.io.stored import blamed_on
from entroseg.io.vectors.features import read_features
from entroseg.io.vectors.placing import in_pixels
from entroseg.io.windows import BlockCache, Scratch, extent
from entroseg.source import Window

_CELL = (1024, 1024)


class VectorFile:
    """A plane that holds each shape's place in `classes`, from 1. It is missing between shapes.

    A polygon takes the pixels whose centres it holds, and a line or a point those that it falls
    in. Of two shapes that overlap, the smaller lies on top.
    """

    n_bands = 1
    spacing = None

    def __init__(
        self,
        path: Path,
        image: ImageFile,
        scratch: Scratch,
        layer: str | None = None,
        field: str | None = None,
        *,
        classes: bool = True,
    ) -> None:
        self.shape = tuple(n for at, n in enumerate(image.shape) if at != image.depth_axis)
        with blamed_on(path):
            if classes and image.depth_axis is not None:
                raise InputError(
                    f"shapes are flat, and {image.path} is a volume. Give a label map."
                )
            features = read_features(
                path, layer, field, classes=classes, on_map=image.geometry.on_map
            )
            shapes, owners = features.shapes, np.arange(len(features.shapes))
            if not features.in_pixels:
                shapes, owners = in_pixels(shapes, features.crs, image)
            if not classes and not shapely.area(features.shapes).any():
                raise InputError("a mask needs polygons, and it has only points or lines.")
        if image.letters.index("X") < image.letters.index("Y"):
            shapes = shapely.transform(shapes, lambda xy: xy[:, ::-1])
        self.classes, self.given = features.classes, features.values
        """The classes that the file names, and the value of each of its shapes."""
        self.unclassified = features.unclassified
        self.are_points = not shapely.get_dimensions(features.shapes).any()
        shapes, parts = shapely.get_parts(shapes, return_index=True)
        order = np.argsort(-shapely.area(shapes), kind="stable")
        self._shapes, self._values = shapes[order], features.values[owners[parts[order]]]
        self._tree = shapely.STRtree(self._shapes)
        self._drawn = BlockCache(self.shape, _CELL, self._draw, scratch)
        if not len(self._tree.query(shapely.box(0, 0, *self.shape[::-1]), "intersects")):
            crs = features.crs.name if features.crs else "not given"
            raise InputError(f"{path}: none of its shapes lies on {image.path}. Its CRS is {crs}.")

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of each point that lies on the image, and its value."""
        places = np.floor(shapely.get_coordinates(self._shapes)[:, ::-1])
        kept = ((places >= 0) & (places < self.shape)).all(axis=1)
        return places[kept].astype(np.int64), self._values[kept]

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        values = self._drawn[window][0]
        return values[None], values > 0

    def _draw(self, window: Window) -> np.ndarray:
        rows, columns = window
        box = columns.start - 1, rows.start - 1, columns.stop + 1, rows.stop + 1
        near = np.sort(self._tree.query(shapely.box(*box)))
        shapes, drawn = self._shapes[near], np.zeros(extent(window), self._values.dtype)
        polygons = shapely.get_dimensions(shapes) == 2
        shapes[polygons] = shapely.clip_by_rect(shapes[polygons], *box)
        if (kept := ~shapely.is_empty(shapes)).any():
            pairs = zip(shapes[kept], self._values[near][kept].tolist(), strict=True)
            corner = Affine.translation(columns.start, rows.start)
            rasterio.features.rasterize(pairs, out=drawn, transform=corner)
        return drawn

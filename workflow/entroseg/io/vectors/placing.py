"""Shapes in any CRS, brought into an image's pixels."""

from functools import partial
from typing import Any

import numpy as np
import pyproj
import shapely

from entroseg.errors import InputError
from entroseg.io.image_file import ImageFile

# An edge that is straight in one CRS is curved in another, so the image's width is cut so often.
_SEGMENTS = 256
_Shapes = tuple[np.ndarray, np.ndarray]


def in_pixels(shapes: np.ndarray, crs: Any, image: ImageFile) -> _Shapes:
    """Those near the image, with x across and y down from its corner, and the index of each."""
    geometry, owners = image.geometry, np.arange(len(shapes))
    if geometry.transform is None:
        if geometry.on_map or geometry.kind == "medical":
            raise InputError(f"{image.path} has no grid on a map to lay it on. Give a label map.")
        if crs:
            raise InputError(
                f"it lies on a map ({crs.name}), and {image.path} has no place on one. "
                "If its coordinates are pixels, save it with no CRS."
            )
        below = shapely.total_bounds(shapes)[1::2].sum() < 0  # As a GIS shows a plain picture.
        return shapely.transform(shapes, lambda xy: xy * [1, -1 if below else 1]), owners
    target = pyproj.CRS(geometry.crs.wkt).to_2d() if geometry.crs else None
    if target and not target.is_engineering and (target.is_geographic or crs not in (None, target)):
        lengths = dict(zip(image.letters, image.shape, strict=True))
        lattice = np.meshgrid(*(np.linspace(0, lengths[axis], 65) for axis in "XY"))
        footprint = np.reshape(geometry.transform @ tuple(lattice), (2, -1)).T
        shapes, owners = _projected(shapes, crs or target, target, footprint)
    inverse = np.reshape(~geometry.transform, (3, 3))[:2]
    return shapely.transform(shapes, lambda xy: xy @ inverse[:, :2].T + inverse[:, 2]), owners


def _projected(shapes: np.ndarray, crs: Any, target: Any, footprint: np.ndarray) -> _Shapes:
    """Clipped to the image's surroundings first, since a projection garbles what lies far away."""
    onto: Any = pyproj.Transformer.from_crs(crs, target, always_xy=True).transform

    def project(xy: np.ndarray) -> np.ndarray:
        x, y = onto(*xy.T)
        return np.c_[_near(x, footprint[:, 0].mean()) if target.is_geographic else x, y]

    theirs, owners = np.transpose(onto(*footprint.T, direction="INVERSE")), np.arange(len(shapes))
    sound = abs(project(theirs) - footprint).max(axis=1) < np.ptp(footprint, axis=0).max() / 100
    if sound.all() or (crs.is_geographic and sound.any()):
        theirs, middle = theirs[sound], theirs[sound][sound.sum() // 2, 0]
        if crs.is_geographic:  # Longitudes may run from 0 to 360, or over the date line.
            theirs[:, 0] = _near(theirs[:, 0], middle)
            turns = [shapely.transform(shapes, partial(np.add, (by, 0))) for by in (0, 360, -360)]
            shapes, owners = np.concatenate(turns), np.tile(owners, 3)
        margin, reach = np.ptp(theirs, axis=0) / 20, 180 - 1e-9 if crs.is_geographic else np.inf
        corners = np.array([theirs.min(axis=0) - margin, theirs.max(axis=0) + margin])
        corners[:, 0] = corners[:, 0].clip(middle - reach, middle + reach)
        near = shapely.intersects(box := shapely.box(*corners.ravel()), shapely.envelope(shapes))
        shapes, owners = shapes[near], owners[near]
        crossing = ~shapely.covers(box, shapely.envelope(shapes))
        shapes[crossing] = shapely.intersection(shapes[crossing], box)
    points = theirs if sound.all() or not len(shapes) else shapely.get_coordinates(shapes)
    length = np.ptp(points, axis=0).max()
    shapes = shapely.transform(shapely.segmentize(shapes, length / _SEGMENTS or 1), project)
    finite = np.isfinite(shapely.bounds(shapes)).all(axis=1)
    return shapes[finite], owners[finite]


def _near(longitudes: np.ndarray, middle: float) -> np.ndarray:
    """Moved by whole turns to within half a turn of `middle`."""
    with np.errstate(invalid="ignore"):
        return longitudes - 360 * np.round((longitudes - middle) / 360)

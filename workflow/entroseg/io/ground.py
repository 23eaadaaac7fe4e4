"""How large a map's pixels are on the ground, through pyproj."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyproj

from entroseg.io.stored import Stored
from entroseg.sizes import METRES, unit_name
from entroseg.source import Window

# A projection that distorts areas less than this, as UTM does, is measured in its own units.
_MAX_DISTORTION = 0.005
_NODES = 129


@dataclass(frozen=True)
class Ground:
    """A map that stretches areas. They are measured at a lattice of pixels, and interpolated."""

    wkt: str
    transform: Any
    shape: tuple[int, ...]

    def areas(self, window: Window) -> np.ndarray:
        """Of each pixel of a 2-D window, in square metres."""
        nodes, areas = self._lattice
        weights = []
        for part, at in zip(window, nodes, strict=True):
            place = np.interp(np.arange(part.start, part.stop), at, np.arange(len(at)))
            weights.append(np.maximum(1 - abs(place[:, None] - np.arange(len(at))), 0))
        return weights[0] @ areas @ weights[1].T

    def measure(self, count: int) -> tuple[list[np.ndarray], np.ndarray]:
        """A lattice's rows and columns, and the height, width and area of the pixels there."""
        nodes = [np.linspace(0, length - 1, min(length, count)) for length in self.shape]
        rows, columns = np.meshgrid(*(at + 0.5 for at in nodes), indexing="ij")
        to_angles, degrees, geod = _geodesy(self.wkt)
        t, short = self.transform, 0.01  # In pixels: short, so that it is straight near a pole.

        def position(down: float, across: float) -> list[np.ndarray]:
            row, column = rows + down, columns + across
            x, y = t.a * column + t.b * row + t.c, t.d * column + t.e * row + t.f
            return [angle * degrees for angle in to_angles.transform(x, y)]

        centre = position(0, 0)
        down, _, height = geod.inv(*centre, *position(short, 0))
        across, _, width = geod.inv(*centre, *position(0, short))
        height, width = height / short, width / short
        area = height * width * abs(np.sin(np.radians(down - across)))
        return nodes, np.array([height, width, area])

    @cached_property
    def _lattice(self) -> tuple[list[np.ndarray], np.ndarray]:
        nodes, (_, _, areas) = self.measure(_NODES)
        if (off_the_earth := ~np.isfinite(areas)).any():
            from scipy.ndimage import distance_transform_edt

            areas = areas[tuple(distance_transform_edt(off_the_earth, return_indices=True)[1])]
        return nodes, areas


def measure_on_map(stored: Stored) -> None:
    """Set the pixel's size: in the map's units, or in metres where the map stretches areas."""
    crs, t = stored.geometry.crs, stored.geometry.transform
    if t is None or t.is_identity:
        return
    metres = stored.spacing.get("Z", 0) * METRES.get(stored.unit or "", 0)
    depth = {"Z": metres} if metres else {}
    stored.spacing = {"Y": math.hypot(t.b, t.e), "X": math.hypot(t.a, t.d)}
    if crs is None or not (crs.is_projected or crs.is_geographic):
        return
    if crs.is_projected:
        stored.unit = unit_name(crs.linear_units)
        stored.spacing |= depth if stored.unit == "m" else {}
    ground = Ground(crs.wkt, t, tuple(stored.shape[stored.axes.index(axis)] for axis in "YX"))
    try:
        sizes = ground.measure(5)[1].reshape(3, -1)
    except pyproj.exceptions.ProjError:  # A projection that has no inverse.
        return
    sizes = sizes[:, np.isfinite(sizes).all(axis=0) & (sizes[2] > 0)]
    if not sizes.size:
        return
    if crs.is_projected:
        nominal = abs(t.determinant) * crs.linear_units_factor[1] ** 2
        if abs(sizes[2] / nominal - 1).max() <= _MAX_DISTORTION:
            return
    height, width, _ = np.median(sizes, axis=1).tolist()
    stored.spacing, stored.unit = {"Y": height, "X": width} | depth, "m"
    stored.geometry = replace(stored.geometry, ground=ground)


def same_place(first: Any, second: Any, point: np.ndarray, tolerance: float) -> bool:
    """Whether two CRSs agree at a point, however they are spelt and whatever their heights."""
    try:
        one, other = (pyproj.CRS(crs.wkt).to_2d() for crs in (first, second))
        moved = pyproj.Transformer.from_crs(one, other, always_xy=True).transform(*point)
    except pyproj.exceptions.ProjError:
        return False
    return math.dist(moved, point) <= tolerance


@lru_cache(16)
def _geodesy(wkt: str) -> tuple[Any, float, Any]:
    """From the map to longitude and latitude, the degrees in their unit, and the ellipsoid."""
    crs = pyproj.CRS(wkt).to_2d()
    angles = crs.geodetic_crs
    assert angles is not None
    degrees = math.degrees(angles.axis_info[0].unit_conversion_factor)
    return pyproj.Transformer.from_crs(crs, angles, always_xy=True), degrees, crs.get_geod()

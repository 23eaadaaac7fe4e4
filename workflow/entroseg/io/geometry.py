"""Where an image's pixels lie, in the terms of the format that it came in."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True)
class Pyramid:
    """The levels of an OME-Zarr image. The arrays have a row for each level."""

    axes: list[dict[str, str]]
    letters: str
    shapes: list[tuple[int, ...]]
    scales: np.ndarray
    translations: np.ndarray

    def cut(self, fixed: dict[int, int]) -> "Pyramid":
        """With one index along each of these axes."""
        shapes, scales, shifts = np.array(self.shapes), self.scales.copy(), self.translations.copy()
        for at, index in fixed.items():
            shapes[:, at], scales[:, at] = 1, scales[0, at]
            shifts[:, at] = shifts[0, at] + index * scales[0, at]
        return Pyramid(self.axes, self.letters, list(map(tuple, shapes.tolist())), scales, shifts)


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """All that an output needs to lie on its input."""

    kind: Literal["picture", "raster", "medical", "zarr"]
    """Decides the format of the outputs: PNG, TIFF, NIfTI or OME-Zarr."""
    dpi: tuple[float, float] | None = None
    """The printing resolution, across and down. It is passed on, but measures nothing."""
    crs: Any = None
    """A rasterio CRS: that of the transform, or else of the control points."""
    transform: Any = None
    """An `affine.Affine` from column and row to the map."""
    ground: Any = None
    """A `Ground`, where the map stretches areas."""
    gcps: list[Any] = field(default_factory=list)
    rpcs: Any = None
    area_or_point: str | None = None
    affine: np.ndarray | None = None
    """From voxel (i, j, k) to RAS, as in nibabel."""
    axes_reversed: bool = False
    """Whether the array's axes are (k, j, i), as DICOM's are."""
    placed: bool = True
    """False where the file gives a spacing but no position."""
    nifti_header: Any = None
    pyramid: Pyramid | None = None
    zarr_format: Literal[2, 3] = 3

    @property
    def on_map(self) -> bool:
        return self.transform is not None or bool(self.gcps) or self.rpcs is not None

    def of_slice(self, index: int) -> "Geometry":
        """The geometry of one slice of the volume."""
        if self.affine is None:
            return self
        affine = self.affine.copy()
        affine[:3, 3] += index * affine[:3, 2]
        return replace(self, affine=affine)

    def matrix(self, letters: str) -> np.ndarray | None:
        """From (index along these axes, 1) to the centre of that pixel, if the file places it."""
        if (t := self.transform) is not None:
            steps = {"Y": (t.b, t.e, 0), "X": (t.a, t.d, 0), "Z": (0, 0, 1)}
            centre = (t.c + (t.a + t.b) / 2, t.f + (t.d + t.e) / 2, 0)
            return np.array([*(steps[letter] for letter in letters), centre]).T[: len(letters)]
        levels = self.pyramid
        if levels and ((levels.scales[0] != 1).any() or "unit" in levels.axes[-1]):
            world = [levels.letters.index(letter) for letter in "XYZ" if letter in letters]
            own = [levels.letters.index(letter) for letter in letters]
            return np.c_[np.diag(levels.scales[0])[:, own], levels.translations[0]][world]
        if self.affine is None or not self.placed:
            return None
        axes = list(range(len(letters)))
        return self.affine[:3, [*(axes[::-1] if self.axes_reversed else axes), 3]]

"""Where an image's pixels lie, in the terms of the format that it came in."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

_UNITS = {
    "km": "kilomet(er|re)s?",
    "m": "met(er|re)s?",
    "cm": "centimet(er|re)s?",
    "mm": "millimet(er|re)s?",
    "um": "μm|microns?|micromet(er|re)s?",
    "nm": "nanomet(er|re)s?",
    "Å": "å|angstroms?",
    "pm": "picomet(er|re)s?",
    "ft": "foot|feet|us survey foot",
    "": "pixels?|unknown",
}


@dataclass(frozen=True)
class Pyramid:
    """The levels of an OME-Zarr image. The arrays have a row for each level."""

    axes: list[dict[str, str]]
    letters: str
    shapes: list[tuple[int, ...]]
    scales: np.ndarray
    translations: np.ndarray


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
    """False where the affine is made up from the spacing, because the file gives no position."""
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
        if self.affine is None or not self.placed:
            return None
        axes = list(range(len(letters)))
        return self.affine[:3, [*(axes[::-1] if self.axes_reversed else axes), 3]]


def unit_name(unit: str | None) -> str | None:
    """One spelling for each unit, or None where it is no unit of length."""
    # ImageJ escapes what is not ASCII.
    unit = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), unit or "")
    unit = unicodedata.normalize("NFKC", unit.strip())
    for name, spellings in _UNITS.items():
        if re.fullmatch(spellings, unit.lower()):
            return name or None
    return unit or None

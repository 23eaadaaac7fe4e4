"""Where an image's pixels lie, and another file's pixels laid on the same grid."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from entroseg.errors import InputError
from entroseg.io.assembly.views import Reoriented
from entroseg.io.image_file import ImageFile
from entroseg.sizes import METRES
from entroseg.source import Source, Turn

# In pixels. Far above the rounding of a header, and well under a shift of half a pixel.
_TOLERANCE = 0.1


@dataclass(frozen=True)
class Grid:
    shape: tuple[int, ...]
    letters: str | None
    """Its axes, if the file names them."""
    matrix: np.ndarray | None
    """From (array index, 1) to the centre of that pixel in the world."""
    world: str
    """What the matrix leads to: a `map`, a patient (`medical`) or a stage (`zarr`)."""
    placed: bool
    crs: Any
    control_points: list[tuple[float, ...]]

    @classmethod
    def of(cls, file: ImageFile) -> "Grid":
        geometry, matrix = file.geometry, file.geometry.matrix(file.letters)
        if geometry.pyramid and matrix is not None:  # In micrometres, whatever each file uses.
            matrix = matrix * METRES.get(file.stored.unit or "", 1e-6) * 1e6
        return cls(
            file.shape,
            file.letters if "Y" in file.stored.axes else None,
            matrix,
            geometry.kind if geometry.transform is None else "map",
            geometry.placed,
            geometry.crs,
            [(point.row, point.col, point.x, point.y) for point in geometry.gcps],
        )

    @property
    def on_map(self) -> bool:
        return self.world == "map"

    def plane(self, depth_axis: int) -> "Grid":
        """That of any slice of a volume, which has no one position but on a map."""
        flat = [axis for axis in range(3) if axis != depth_axis]
        mapped = self.matrix[:2, [*flat, 3]] if self.on_map and self.matrix is not None else None
        return replace(
            self,
            shape=tuple(self.shape[axis] for axis in flat),
            letters=self.letters and self.letters.replace("Z", ""),
            matrix=mapped,
        )

    @property
    def steps(self) -> np.ndarray:
        assert self.matrix is not None
        return np.linalg.norm(self.matrix[:, :-1], axis=0)

    def indices_in(self, other: "Grid") -> np.ndarray | None:
        """The matrix from (our index, 1) to its index, if both have a place in the same world."""
        if self.matrix is None or other.matrix is None or self.world != other.world:
            return None
        if len(self.shape) != len(other.shape) or not self.has_crs_of(other):
            return None
        ours = self.matrix.copy()
        ours[:, -1] -= other.matrix[:, -1]
        if not (self.placed and other.placed):  # Their corners are then taken to coincide.
            ours[:, -1] = (self.matrix[:, :-1] - other.matrix[:, :-1]).sum(axis=1) / 2
        return np.linalg.pinv(other.matrix[:, :-1]) @ ours

    def has_crs_of(self, other: "Grid") -> bool:
        if not self.crs or not other.crs or self.crs == other.crs or self.matrix is None:
            return True
        from entroseg.io.ground import same_place

        corners = (self.matrix @ (*at, 1) for at in product(*((0, n) for n in self.shape)))
        tolerance = _TOLERANCE * self.steps[-1]
        return all(same_place(self.crs, other.crs, at[:2], tolerance) for at in corners)

    def __str__(self) -> str:
        text = " x ".join(map(str, self.shape)) + " pixels"
        if self.matrix is not None:
            origin = self.matrix @ (*[-0.5 if self.on_map else 0] * len(self.shape), 1)
            text += f" of {' x '.join(f'{step:.8g}' for step in self.steps)}"
            text += f" from ({', '.join(f'{value:.10g}' for value in origin)})"
        text += " with control points of its own" * bool(self.control_points)
        return text + (f" in {self.crs.to_string()[:60]}" if self.crs else "")


def aligned(source: Source, theirs: Grid, ours: Grid) -> Source | None:
    """The source in our order of axes, if it has the very pixels of our grid."""
    ndim = len(ours.shape)
    if len(theirs.shape) != ndim or not ours.has_crs_of(theirs):
        return None
    if theirs.control_points and ours.control_points not in ([], theirs.control_points):
        return None
    indices = ours.indices_in(theirs)
    if indices is None:
        return _by_shape(source, theirs, ours)
    assert ours.matrix is not None and theirs.matrix is not None

    # Tools save one grid with its axes in any order and direction.
    order = tuple(int(axis) for axis in abs(indices[:, :-1]).argmax(axis=0))
    flipped = tuple(bool(indices[axis, at] < 0) for at, axis in enumerate(order))
    if len(set(order)) < ndim or tuple(theirs.shape[axis] for axis in order) != ours.shape:
        return None
    for corner in product(*((0, length - 1) for length in ours.shape)):
        twin = np.ones(ndim + 1)
        twin[list(order)] = np.where(flipped, np.array(ours.shape) - 1 - corner, corner)
        apart = np.linalg.norm(ours.matrix @ (*corner, 1) - theirs.matrix @ twin)
        if not (ours.placed and theirs.placed):
            apart = np.linalg.norm(theirs.matrix[:, :-1] @ (indices @ (*corner, 1) - twin[:-1]))
        if apart > _TOLERANCE * ours.steps.min():
            return None
    as_it_is = order == tuple(range(ndim)) and not any(flipped)
    flips = tuple(axis - ndim for axis, flip in zip(order, flipped, strict=True) if flip)
    return source if as_it_is else Reoriented(source, Turn(tuple(a - ndim for a in order), flips))


def _by_shape(source: Source, theirs: Grid, ours: Grid) -> Source | None:
    """NIfTI lists columns first and pictures rows, but a picture may be saved from either array."""
    as_it_is = source if theirs.shape == ours.shape else None
    if not theirs.letters or not ours.letters or theirs.letters == ours.letters:
        return as_it_is
    order = tuple(theirs.letters.index(letter) - len(ours.shape) for letter in ours.letters)
    if tuple(theirs.shape[axis] for axis in order) != ours.shape:
        return as_it_is
    if as_it_is is not None:
        raise InputError(
            f"its axes are {theirs.letters} and the image's are {ours.letters}, and it would fit "
            "either way round. Save it in the image's format, or as .npy in the image's order."
        )
    return Reoriented(source, Turn(order))


def covered_share(theirs: Grid, ours: Grid, slack: float = 0) -> float:
    """How much of our grid lies within theirs, widened by `slack` of their pixels."""
    indices = ours.indices_in(theirs)
    if indices is None or (ours.world == "medical" and len(ours.shape) < 3):
        return 0
    lattice = np.meshgrid(*(np.linspace(-0.5, length - 0.5, 17) for length in ours.shape))
    points = indices @ np.array([*lattice, np.ones_like(lattice[0])]).reshape(len(lattice) + 1, -1)
    half = np.array(theirs.shape)[:, None] / 2
    return float((abs(points + 0.5 - half) <= half + slack + _TOLERANCE).all(axis=0).mean())

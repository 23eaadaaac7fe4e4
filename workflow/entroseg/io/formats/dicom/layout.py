"""How DICOM frames stack, and where the stack lies in the patient. highdicom sorts the slices."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from entroseg.errors import InputError
from entroseg.io.formats.dicom.frame import Frame
from entroseg.io.geometry import Geometry

_TOMOGRAPHIC = ("CT", "MR", "PT", "NM", "OPT", "RTDOSE", "SEG")
_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
# In slice gaps. Positions that are written with one decimal are this far off.
_ROUNDING = 0.2


@dataclass
class Layout:
    frames: np.ndarray
    """Of shape (volumes, slices). The volumes are time points, echoes or other contrasts."""
    geometry: Geometry
    spacing: dict[str, float]
    notes: list[str]


def lay_out(frames: list[Frame]) -> Layout:
    frames = sorted(_without_copies(frames), key=lambda frame: frame.order)
    first = frames[0]
    in_plane = _pixel_spacing(frames)
    down, across = (1.0, 1.0) if in_plane is None else (in_plane[0], in_plane[-1])
    orientation = first.orientation
    placed = orientation is not None and all(frame.position is not None for frame in frames)
    cosines = np.array([1.0, 0, 0, 0, 1, 0]) if orientation is None else orientation
    normal = np.cross(cosines[:3], cosines[3:])
    thickness = _measure(first, "SpacingBetweenSlices", "SliceThickness")
    step = normal * (1.0 if thickness is None else thickness[0])
    if first.is_spect and float(first.header.get("SpacingBetweenSlices") or 0) < 0:
        step = -step

    grid = _by_position(frames, cosines, down) if placed else np.array(frames, object)[:, None]
    one_file = all(frame.file is first.file for frame in frames)
    if grid.shape[1] > 1:
        step = _even_step(grid[0], down)
        thickness = np.array([abs(step @ normal)])
    elif _is_stack(first.header, one_file) and (one_file or not placed):
        slices = first.header.get("NumberOfSlices") if first.is_spect else None
        grid = grid.reshape(-1, slices or len(grid))
    notes = _check_contrasts(grid)

    affine = np.eye(4)
    affine[:3, :3] = np.column_stack([cosines[:3] * across, cosines[3:] * down, step])
    if placed:
        affine[:3, 3] = grid[0, 0].position
    spacing = {} if in_plane is None else {"Y": float(down), "X": float(across)}
    if spacing and thickness is not None:
        spacing["Z"] = float(f"{thickness[0]:.7g}")
    geometry = Geometry(
        kind="medical", affine=_LPS_TO_RAS @ affine, axes_reversed=True, placed=placed
    )
    return Layout(grid, geometry, spacing, notes)


def stacks_with_others(header: Any) -> bool:
    """Whether a file can be one of several that make a volume."""
    frame = Frame(None, header, 0)
    if frame.is_spect or "LOCALIZER" in (header.get("ImageType") or ()):
        return False
    return frame.position is not None or (
        int(header.get("NumberOfFrames") or 1) == 1 and _is_stack(header, one_file=False)
    )


def _without_copies(frames: list[Frame]) -> list[Frame]:
    """A file that was exported twice has the same UID, number and position."""

    def identity(frame: Frame) -> tuple[Any, ...]:
        uid = frame.header.get("SOPInstanceUID")
        position = frame.position
        return (uid, *position, frame.order) if uid and position is not None else (id(frame),)

    return list({identity(frame): frame for frame in frames}.values())


def _pixel_spacing(frames: list[Frame]) -> np.ndarray | None:
    sizes = [_measure(frame, "PixelSpacing", "ImagerPixelSpacing") for frame in frames]
    first = sizes[0]
    for frame, size in zip(frames, sizes, strict=True):
        if size is not None and first is not None and abs(size / first - 1).max() > 1e-3:
            raise InputError(
                f"{frame.file.path.name} has pixels of {size[0]:g} mm and "
                f"{frames[0].file.path.name} of {first[0]:g}, so they are not one volume. "
                "Put each stack in a folder of its own."
            )
    return first


def _measure(frame: Frame, *keywords: str) -> np.ndarray | None:
    for keyword in keywords:
        sizes = frame.get("PixelMeasuresSequence", keyword)
        if sizes is not None and sizes.all():
            return abs(sizes)
    return None


def _is_stack(header: Any, one_file: bool) -> bool:
    """Whether frames that have no positions of their own are slices."""
    timed = any(name in header for name in ("FrameTime", "FrameTimeVector", "CineRate"))
    if (
        timed
        or "PlanePositionSequence" in (header.get("PerFrameFunctionalGroupsSequence") or [[]])[0]
    ):
        return False
    if header.get("Modality") == "NM" and len(header.get("ImageType") or ()) > 2:
        return Frame(None, header, 0).is_spect
    if header.get("Modality") in _TOMOGRAPHIC or "SpacingBetweenSlices" in header:
        return True
    return not one_file and header.get("Modality") in (None, "", "OT")


def _by_position(frames: list[Frame], cosines: np.ndarray, pixel: float) -> np.ndarray:
    for frame in frames:
        if frame.orientation is None or abs(frame.orientation - cosines).max() > 1e-3:
            raise InputError(
                f"{frame.file.path.name} lies in another plane than {frames[0].file.path.name}, "
                "so they are not one volume. Put each stack in a folder of its own."
            )
    by_slice: dict[int, list[Frame]] = {}
    for frame, index in zip(frames, _slice_numbers(frames, cosines, pixel), strict=True):
        by_slice.setdefault(index, []).append(frame)
    slices = [by_slice[index] for index in sorted(by_slice)]
    if len(set(map(len, slices))) > 1:
        twin = max(slices, key=len)[-1].file.path.name
        raise InputError(f"some slices are there more often than others, such as {twin}.")
    for one, other in (pair for repeats in slices for pair in pairwise(repeats)):
        if one.order == other.order:
            raise InputError(
                f"{one.file.path.name} and {other.file.path.name} lie at one position, and "
                "nothing says which volume each is of. Put each stack in a folder of its own."
            )
    return np.array(slices, object).T


def _slice_numbers(frames: list[Frame], cosines: np.ndarray, pixel: float) -> list[int]:
    exact = np.array([frame.position for frame in frames])
    if np.ptp(exact, axis=0).max() < pixel / 100:
        return [0] * len(frames)
    from highdicom.spatial import get_volume_positions

    # Repeats of a slice may differ in their last digits, and a tilted gantry is not perpendicular.
    for positions in (exact, np.round(exact, 2 - int(np.log10(pixel)))):
        _, numbers = get_volume_positions(
            positions.tolist(),
            cosines.tolist(),
            index_convention="RD",
            rtol=_ROUNDING,
            perpendicular_tol=0.5,
            allow_duplicate_positions=True,
        )
        if numbers is not None:
            return numbers
    heights, firsts = np.unique(positions @ np.cross(cosines[:3], cosines[3:]), return_index=True)
    if len(heights) < 3 or np.ptp(gaps := np.diff(heights)) < _ROUNDING * gaps.mean():
        raise InputError("the slices lie side by side, not above each other.")
    raise InputError(
        f"the slices are from {gaps.min():.4g} to {gaps.max():.4g} mm apart, so volumes would be "
        f"wrong. One may be missing after {frames[firsts[gaps.argmax()]].file.path.name}."
    )


def _even_step(slices: np.ndarray, pixel: float) -> np.ndarray:
    """The vector from one slice to the next, which a tilted gantry takes off the normal."""
    positions = np.array([frame.position for frame in slices])
    step = (positions[-1] - positions[0]) / (len(slices) - 1)
    off = np.linalg.norm(positions - np.linspace(positions[0], positions[-1], len(slices)), axis=1)
    if off.max() > max(_ROUNDING * np.linalg.norm(step), pixel / 2):
        raise InputError(
            f"the slices are not evenly spaced: {slices[off.argmax()].file.path.name} lies "
            f"{off.max():.3g} mm from its place, so volumes would be wrong."
        )
    return step


def _check_contrasts(grid: np.ndarray) -> list[str]:
    """Refuse a volume that mixes echoes or phases, and say how the volumes differ."""

    def differences(one: Frame, other: Frame) -> list[str]:
        return [name for name, value in one.contrast.items() if other.contrast[name] != value]

    for volume in grid:
        for frame in volume:
            if names := differences(volume[0], frame):
                raise InputError(
                    f"{frame.file.path.name} has another {names[0]} than "
                    f"{volume[0].file.path.name}, so they are not one volume. "
                    "Put each stack in a folder of its own."
                )
    names = differences(grid[0, 0], grid[-1, 0])
    return [f"Its frames differ in {', '.join(names)}."] if names else []

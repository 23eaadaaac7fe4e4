"""Maps as .nii.gz, a slab at a time. nibabel writes the header."""

import gzip
import math
from pathlib import Path

import nibabel
import numpy as np

from entroseg.classes.table import ClassTable
from entroseg.io.geometry import Geometry
from entroseg.io.image_file import ImageFile
from entroseg.io.stored import SIGNATURE
from entroseg.io.write import Maps
from entroseg.source import whole

_SLAB_BYTES = 16 << 20


def write(path: Path, given: Maps, like: ImageFile) -> None:
    """A .nii.gz on the input's grid. Several maps lie along the fourth axis."""
    maps, legend, stored = *given[:2], np.dtype(given.dtype)
    geometry = like.geometry
    shape = like.shape[::-1] if geometry.axes_reversed else like.shape
    header = _header(geometry, shape, len(maps), like.unit)
    header.set_data_dtype(stored)
    header.set_slope_inter(1, 0)
    if legend or given.numbered:
        header.set_intent("label")
    header["descrip"] = SIGNATURE if legend else f"{SIGNATURE} image"
    slowest = 0 if geometry.axes_reversed else len(shape) - 1
    step = max(1, _SLAB_BYTES // (math.prod(shape[:-1]) * stored.itemsize))
    # No name and no date in the gzip header, so that the bytes depend on the voxels alone.
    with path.open("wb") as raw, gzip.GzipFile("", "wb", 1, raw, mtime=0) as file:
        header.write_to(file)
        for source in maps:
            for start in range(0, shape[-1], step):
                window = list(whole(like.shape))
                window[slowest] = slice(start, min(start + step, shape[-1]))
                slab = source.read(tuple(window))[0][0]
                slab = slab if geometry.axes_reversed else slab.T
                file.write(np.ascontiguousarray(slab, stored).data)
    if legend and legend.rows:
        _write_colours(path.with_name("labels.txt"), legend)


def _write_colours(path: Path, legend: ClassTable) -> None:
    """NIfTI has no place for names or colours. ITK-SNAP reads them as label descriptions."""
    lines = ['0 0 0 0 0 0 0 "Clear Label"']
    for label, name in legend.names.items():
        red, green, blue = legend.palette[label]
        name = name.replace('"', "'") or f"Class {label}"
        lines.append(f'{label} {red} {green} {blue} 1 1 1 "{name}"')
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def _header(
    geometry: Geometry, shape: tuple[int, ...], count: int, unit: str | None
) -> nibabel.Nifti1Header:
    original = geometry.nifti_header
    wide = isinstance(original, nibabel.Nifti2Header) or max(shape) > 32767
    header = (nibabel.Nifti2Header if wide else nibabel.Nifti1Header)(endianness="<")
    if count > 1 or original is None or original["dim"][0] > 2:
        shape = (*shape, 1)[:3]
    header.set_data_shape(shape if count == 1 else (*shape, count))
    assert geometry.affine is not None
    if original is None:
        header.set_sform(geometry.affine, "scanner")
        header.set_qform(geometry.affine, "scanner")
        if not np.allclose(header.get_qform()[:3, :3], geometry.affine[:3, :3], 1e-3, 1e-3):
            # A qform cannot hold a tilted gantry's shear. The zooms still give a voxel's volume.
            header["qform_code"] = 0
            zooms = header["pixdim"]
            zooms[3] = abs(np.linalg.det(geometry.affine[:3, :3])) / (zooms[1] * zooms[2])
    else:
        # Both placements are kept, since ITK reads one and nibabel the other.
        moved = np.linalg.pinv(original.get_best_affine()) @ geometry.affine
        moved = np.eye(4) if np.allclose(moved, np.eye(4), atol=1e-9) else moved
        header.set_qform(original.get_qform() @ moved, int(original["qform_code"]))
        header.set_sform(original.get_sform() @ moved, int(original["sform_code"]))
    header.set_xyzt_units({"m": "meter", "mm": "mm", "um": "micron"}.get(unit or "", "unknown"))
    return header

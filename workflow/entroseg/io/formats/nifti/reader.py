"""nibabel reads the header. The voxels follow it, and are read by window or as a stream."""

import gzip
import math
from collections.abc import Callable
from pathlib import Path

import nibabel
import numpy as np

from entroseg.errors import InputError
from entroseg.io.geometry import Geometry
from entroseg.io.stored import SIGNATURE, Stored, check_length
from entroseg.io.windows import RawArray, extent
from entroseg.sizes import unit_name
from entroseg.source import Window

_BEST_DEFLATE_RATIO = 1032


def read_header(header_file: Path, path: Path) -> Stored:
    """`path` holds the voxels."""
    with header_file.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    with gzip.open(path) if zipped else header_file.open("rb") as file:
        head = file.read(nibabel.Nifti2Header.sizeof_hdr)
    kind = nibabel.Nifti1Header if head[344:347] in (b"n+1", b"ni1") else nibabel.Nifti2Header
    if not kind.may_contain_header(head):
        raise InputError("the file is truncated, or is not NIfTI. Analyze 7.5 must be converted.")
    header = kind(head[: kind.sizeof_hdr])
    _mend_placements(header)
    shape, dtype = tuple(int(n) for n in header.get_data_shape()), header.get_data_dtype()
    axes = "XYZTC??"[: len(shape)]
    zooms = np.array(header.get_zooms()[:3])
    if header["sform_code"] and not header["qform_code"] and (zooms == 1).all():  # Never set.
        sizes = nibabel.affines.voxel_sizes(header.get_sform())[: len(zooms)]
        zooms = zooms if np.allclose(sizes, 1, 1e-3) else sizes.astype(np.float32)
    spacing = dict(zip("XYZ", map(_shortest, zooms), strict=False))
    slope, intercept = header.get_slope_inter()
    colours = len(dtype.names or ())
    if colours:
        shape, axes, dtype, slope = (colours, *shape), "C" + axes, np.dtype("u1"), None
    offset = max(header.get_data_offset(), kind.single_vox_offset if header_file == path else 0)
    raw = RawArray(path, offset, shape, dtype, True)
    check_length(path, raw.end // _BEST_DEFLATE_RATIO if zipped else raw.end)
    placed = bool(header["sform_code"] or header["qform_code"])
    stored = Stored(
        format="NIfTI",
        axes=axes,
        shape=shape,
        dtype=dtype,
        read=raw.__getitem__,
        geometry=Geometry(
            kind="medical", affine=header.get_best_affine(), placed=placed, nifti_header=header
        ),
        spacing=spacing,
        # Every viewer takes millimetres where the header names no unit.
        unit=unit_name({1: "m", 3: "um"}.get(int(header["xyzt_units"]) % 8, "mm")),
        alphas=(3,) if colours == 4 else (),
        ours=header["descrip"].item() == SIGNATURE.encode() and dtype == np.uint8,
    )
    if slope is not None and (slope, intercept or 0) != (1, 0):
        stored.rescale = np.array([slope]), np.array([intercept or 0.0])
    if zipped:
        plane = axes.find("Y") + 1
        stored.block = (*shape[:plane], *[1] * (len(shape) - plane))
        stored.read, stored.stream = _unzipper(path, raw), True
    return stored


def _mend_placements(header: nibabel.Nifti1Header) -> None:
    """Clear a form that places nothing, and shorten a quaternion that is rounded past 1."""
    sform = header.get_sform()
    if not np.isfinite(sform).all() or np.linalg.matrix_rank(sform[:3, :3]) < 2:
        header.set_sform(np.eye(4), 0)
    fields = ("quatern_b", "quatern_c", "quatern_d")
    quaternion = np.array([header[field] for field in fields], float)
    if not header["qform_code"] or not np.isfinite(quaternion).all():
        header["qform_code"] = 0
        for field in (*fields, "qoffset_x", "qoffset_y", "qoffset_z"):
            header[field] = 0
    elif (length := np.linalg.norm(quaternion)) > 1:
        for field, value in zip(fields, quaternion / length, strict=True):
            header[field] = value


def _unzipper(path: Path, raw: RawArray) -> Callable[[Window], np.ndarray]:
    """Reads whole planes, first to last, and then has gzip check its sum."""
    streams: list[gzip.GzipFile] = []

    def read(window: Window) -> np.ndarray:
        if not any(part.start for part in window):
            streams[:] = [gzip.GzipFile(path)]
            streams[0].seek(raw.offset)
        try:
            length = math.prod(extent(window)) * raw.dtype.itemsize
            data = streams[0].read(length)
            if len(data) < length:
                raise InputError("the file is truncated: it ends before its last voxel.")
            if streams[0].tell() == raw.end:
                streams[0].read(1)
                streams[0].close()
        except Exception:
            streams[0].close()
            raise
        return np.ndarray(extent(window), raw.dtype, data, order="F")

    return read


def _shortest(zoom: np.floating) -> float:
    """1.2 for the single-precision 1.2, not 1.2000000477."""
    return float(str(zoom))

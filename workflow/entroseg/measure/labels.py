"""Label maps as users bring them, turned into small consecutive indices."""

import numpy as np
from numpy.typing import ArrayLike

from entroseg.compiled.kernel import kernel
from entroseg.errors import InputError
from entroseg.source import counted


def labelled(
    labels: ArrayLike,
    shape: tuple[int, ...],
    mask: ArrayLike | None,
    ignore: float | None,
    name: str = "label map",
) -> tuple[np.ndarray, np.ndarray | None]:
    """The labels, and where they count: unmasked, finite and not ignored. None is everywhere."""
    values = np.asarray(labels)
    valid = None if mask is None else np.asarray(mask).astype(bool, copy=False)
    for what, array in ((name, values), ("mask", valid)):
        if array is not None and array.shape != shape:
            raise InputError(f"The {what}'s grid is {array.shape}, but the image's is {shape}.")
    if values.dtype.kind not in "buif":
        raise InputError(f"The {name} must hold whole numbers, not {values.dtype}.")
    if ignore is not None:
        valid = (values != ignore) if valid is None else (values != ignore) & valid
    if isinstance(labels, np.ma.MaskedArray):
        shown = ~np.ma.getmaskarray(labels)
        valid = shown if valid is None else shown & valid
    return values, counted(values[None], valid)


def indexed(labels: np.ndarray, valid: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The sorted labels that occur where `valid`, and each valid pixel's index among them."""
    as_bytes = _as_bytes(labels)
    if as_bytes is None:
        return _indexed_by_hash(labels, valid)
    lowest, codes = as_bytes
    flat = codes.ravel()
    seen = np.zeros(257, np.bool_)
    _mark(flat, np.empty(0, bool) if valid is None else valid.ravel(), seen)
    present = np.flatnonzero(seen[:256])
    if len(present) and present[-1] - present[0] >= len(present):
        index = relabelled(codes, np.cumsum(seen) - 1)
    else:
        index = codes - np.uint8(present[0]) if len(present) and present[0] else codes
    return present + lowest, index


def relabelled(labels: np.ndarray, table: ArrayLike) -> np.ndarray:
    """`table[labels]` for bytes, which NumPy would first widen to eight times their size."""
    found = np.empty(labels.shape, np.uint8)
    _look_up(labels.flatten(), np.array(table).astype(np.uint8), found.reshape(-1))
    return found


def _as_bytes(labels: np.ndarray) -> tuple[int, np.ndarray] | None:
    if labels.dtype.kind in "bu" and labels.dtype.itemsize == 1:
        return 0, np.ascontiguousarray(labels, np.uint8)
    if labels.dtype.kind == "f" or labels.size == 0:
        return None
    lowest = int(labels.min())
    if int(labels.max()) - lowest > 255 or lowest > 2**62:
        return None
    codes = labels.astype(np.uint8, order="C")
    codes -= np.uint8(lowest % 256)
    return lowest, codes


def _indexed_by_hash(labels: np.ndarray, valid: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    import pandas as pd

    values = labels.ravel() if valid is None else labels[valid]
    native = np.float64 if values.dtype.kind == "f" else values.dtype.newbyteorder("=")
    codes, present = pd.factorize(values.astype(native, copy=False), sort=True)
    if present.dtype.kind == "f" and (present % 1).any():
        odd = present[present % 1 != 0][0]
        raise InputError(f"Labels must be whole numbers, but one is {odd:g}.")
    index: np.ndarray = np.zeros(labels.shape, index_type(len(present)))
    if valid is None:
        index.ravel()[:] = codes
    else:
        index[valid] = codes
    return present if present.dtype == np.uint64 else present.astype(np.int64), index


def index_type(n_labels: int) -> type:
    return np.uint8 if n_labels <= 256 else np.uint32


@kernel
def _mark(codes: np.ndarray, valid: np.ndarray, seen: np.ndarray) -> None:
    """Blocks that hold nothing new, which is nearly all, are dismissed by vector instructions."""
    block = 1024
    for start in range(0, len(codes), block):
        part = codes[start : start + block]
        low, high = np.uint8(255), np.uint8(0)
        for i in range(len(part)):
            low, high = min(low, part[i]), max(high, part[i])
        code = np.int64(low)
        while code <= high and seen[code]:
            code += 1
        if code <= high:
            for i in range(len(part)):
                seen[part[i] if len(valid) == 0 or valid[start + i] else 256] = True


@kernel
def _look_up(codes: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(codes)):
        out[i] = table[codes[i]]

"""Windows of arrays that lie on disk or in pieces, read in little more than their own memory."""

import math
import mmap
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import IO, Any

import numpy as np

from entroseg.memory import available_memory
from entroseg.source import Window, whole

Cell = tuple[int, ...]

SCRATCH_MEMORY = 48 << 20
# Under a budget this large, so many bytes of pixels and labels stay in memory.
_AMPLE, _MOST_KEPT = 2 << 30, 256 << 20
# Mapped pages count as the process's memory, so a file is mapped a part at a time.
_MAPPED_BYTES = 8 << 20
# Mapping costs more than reading so few bytes, or rows of which most is wanted.
_COPIED_BYTES = 64 << 10


def extent(window: Window) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in window)


def cell_window(cell: Cell, size: Sequence[int], shape: Sequence[int]) -> Window:
    """The part of `shape` that a cell covers, in a grid of cells of `size`."""
    return tuple(
        slice(at * step, min((at + 1) * step, length))
        for at, step, length in zip(cell, size, shape, strict=True)
    )


def cells_under(window: Window, size: Sequence[int]) -> Iterator[Cell]:
    spans = zip(window, size, strict=True)
    return product(*(range(part.start // step, -(-part.stop // step)) for part, step in spans))


def gather(
    window: Window,
    size: Sequence[int],
    dtype: np.dtype,
    read_cell: Callable[[Cell, Window], np.ndarray],
) -> np.ndarray:
    """Piece a window together from a grid of cells. `read_cell` gives a window of one cell."""
    gathered = np.empty(extent(window), dtype.newbyteorder("="))
    for cell in cells_under(window, size):
        inside, target = [], []
        for at, step, part in zip(cell, size, window, strict=True):
            start, stop = max(part.start, at * step), min(part.stop, (at + 1) * step)
            inside.append(slice(start - at * step, stop - at * step))
            target.append(slice(start - part.start, stop - part.start))
        gathered[tuple(target)] = read_cell(cell, tuple(inside))
    return gathered


@dataclass(frozen=True)
class RawArray:
    """An uncompressed array inside a file. Indexing it with a window gives a copy."""

    file: Path | IO[bytes]
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    fortran: bool = False

    @property
    def end(self) -> int:
        return self.offset + math.prod(self.shape) * self.dtype.itemsize

    def __getitem__(self, window: Window) -> np.ndarray:
        if self.fortran:
            return replace(self, shape=self.shape[::-1], fortran=False)[window[::-1]].T
        copy = np.empty(extent(window), self.dtype.newbyteorder("="))
        opened = self.file.open("rb") if isinstance(self.file, Path) else nullcontext(self.file)
        with opened as file:
            self._fill(copy, file.fileno(), self.offset, self.shape, window)
        return copy

    def _fill(
        self, copy: np.ndarray, file: int, offset: int, shape: tuple[int, ...], window: Window
    ) -> None:
        stride = math.prod(shape[1:]) * self.dtype.itemsize
        first, end = window[0].start, window[0].stop
        if stride > _MAPPED_BYTES:
            for at in range(first, end):
                self._fill(copy[at - first], file, offset + at * stride, shape[1:], window[1:])
            return
        step = _MAPPED_BYTES // stride
        for at in range(first, end, step):
            count, start = min(step, end - at), offset + at * stride
            pages: bytes | mmap.mmap
            if count * stride <= max(_COPIED_BYTES, 2 * copy[:count].nbytes):
                pages, lead = os.pread(file, count * stride, start), 0
            else:
                lead = start % mmap.ALLOCATIONGRANULARITY
                length = lead + count * stride
                pages = mmap.mmap(file, length, offset=start - lead, access=mmap.ACCESS_READ)
            rows = np.ndarray((count, *shape[1:]), self.dtype, pages, lead)
            copy[at - first : at - first + count] = rows[(slice(None), *window[1:])]


class Scratch:
    """Keeps arrays for later: the first few in memory, the rest in a file in `folder`.

    The file has no name, so it vanishes with the process, however that ends.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._room, self._end = SCRATCH_MEMORY, 0
        self._reserved = np.empty(0, np.uint8)
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def make_room(self, needed: int, budget: int | None) -> None:
        """Keep all of an image of middling size in memory, if the budget is ample.

        That is one allocation, which the system gives in large pages at a fraction of the cost.
        """
        if SCRATCH_MEMORY < needed <= _MOST_KEPT and (budget or available_memory()) >= _AMPLE:
            self._reserved = np.empty(needed, np.uint8)

    def keep(self, array: np.ndarray) -> np.ndarray | RawArray:
        with self._lock:
            place, self._reserved = np.split(self._reserved, [array.nbytes + -array.nbytes % 16])
        if len(place) >= array.nbytes > 0:
            order: Any = "F" if np.isfortran(array) else "C"
            kept = np.ndarray(array.shape, array.dtype, place, order=order)
            kept[...] = array
            return kept
        with self._lock:
            if array.nbytes <= self._room:
                self._room -= array.nbytes
                return array if array.base is None else array.copy(order="K")
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
                weakref.finalize(self, self._file.raw.close)
            file, offset = self._file, self._end
            self._end += array.nbytes
        fortran = np.isfortran(array)
        data, at = np.ravel(array, "A").view(np.uint8).data, 0
        while at < len(data):  # A write that meets a full disk stops short, and the next one fails.
            at += os.pwrite(file.fileno(), data[at:], offset + at)
        return RawArray(file, offset, array.shape, array.dtype, fortran)


class BlockCache:
    """Any window of an array whose cells are each made once, and kept in the scratch space.

    `make` gives a cell, as a masked array if pixels are missing. With `stream`, it must be given
    every cell in turn, with the last axis slowest.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        size: tuple[int, ...],
        make: Callable[[Window], np.ndarray],
        scratch: Scratch,
        *,
        stream: bool = False,
    ) -> None:
        self._shape, self._size, self._make = shape, size, make
        self._scratch, self._stream = scratch, stream
        self._values: dict[Cell, np.ndarray | RawArray] = {}
        self._missing: dict[Cell, np.ndarray | RawArray] = {}
        self._locks: dict[Cell, threading.Lock] = {}

    def __getitem__(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        """The values, and where they are missing if any may be."""
        cells = list(cells_under(window, self._size))
        if waiting := [cell for cell in cells if cell not in self._values]:
            # A cell that another thread is making is left for last, so that both have work.
            for wait in (False, True):
                for cell in waiting:
                    self._keep(cell, wait)
        dtype = self._values[cells[0]].dtype
        values = gather(window, self._size, dtype, lambda cell, part: self._values[cell][part])
        if not any(cell in self._missing for cell in cells):
            return values, None

        def read_missing(cell: Cell, part: Window) -> np.ndarray:
            return self._missing[cell][part] if cell in self._missing else np.zeros((), bool)

        return values, gather(window, self._size, np.dtype(bool), read_missing)

    def makers(self, window: Window) -> list[Callable[[], None]]:
        """For each cell under the window, a function that makes it unless someone else does."""
        return [partial(self._keep, cell, False) for cell in cells_under(window, self._size)]

    def _keep(self, cell: Cell, wait: bool) -> None:
        lock = self._locks.setdefault(() if self._stream else cell, threading.Lock())
        if not lock.acquire(wait):
            return
        try:
            if cell in self._values:
                return
            cells = [cell]
            if self._stream:
                cells = sorted(cells_under(whole(self._shape), self._size), key=lambda at: at[::-1])
            for at in cells:
                values, missing = unmasked(self._make(cell_window(at, self._size, self._shape)))
                if missing is not None:
                    self._missing[at] = self._scratch.keep(missing)
                self._values[at] = self._scratch.keep(values)
        finally:
            lock.release()


def unmasked(array: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The values of an array that may be masked, and its mask if that hides any."""
    if not isinstance(array, np.ma.MaskedArray):
        return array, None
    return array.data, np.ma.getmaskarray(array) if array.mask.any() else None

"""Windows of a TIFF's series, from its strips or tiles. Several threads may read at once."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from entroseg.errors import InputError
from entroseg.io.stored import check_length
from entroseg.io.windows import Cell, RawArray, extent, gather
from entroseg.source import Window


def segment_shape(page: Any) -> tuple[int, ...]:
    """A strip or tile, on the axes of `page.shaped`: plane, depth, row, column, sample."""
    if page.is_tiled:
        return (1, page.tiledepth, page.tilelength, page.tilewidth, page.shaped[4])
    return (1, 1, page.rowsperstrip, *page.shaped[3:])


def window_reader(series: Any) -> tuple[Any, tuple[int, ...] | None]:
    """A function that reads windows of the series, and the block that it decodes at once."""
    page = series.keyframe
    path = Path(page.parent.filehandle.path)
    if page.dtype is None:
        raise InputError(f"its samples of {page.bitspersample} bits are of an unknown type.")
    if not series.is_multifile and series.dataoffset is not None:
        raw = RawArray(
            path, series.dataoffset, series.shape, page.dtype.newbyteorder(page.parent.byteorder)
        )
        check_length(path, raw.end)
        return raw.__getitem__, None

    segment = segment_shape(page)
    grid = [-(-length // step) for length, step in zip(page.shaped, segment, strict=True)]
    places = [np.array([frame.dataoffsets, frame.databytecounts], np.int64) for frame in series]
    if any(place.shape[1] < math.prod(grid) for place in places):
        raise InputError(f"the file is damaged: it has too few strips for {page.shape} pixels.")
    paths = [Path(frame.parent.filehandle.path) for frame in series]
    for file, place in zip(paths, places, strict=True):
        check_length(file, int(place.sum(axis=0).max()))

    # The series and its pages hold the same values in the same order, but for axes of length 1.
    inner = [axis for axis in range(5) if page.shaped[axis] > 1]
    long_axes = [axis for axis, length in enumerate(series.shape) if length > 1]
    outer, own = long_axes[: len(long_axes) - len(inner)], long_axes[len(long_axes) - len(inner) :]
    if [series.shape[axis] for axis in own] != [page.shaped[axis] for axis in inner]:
        number = page.parent.series.index(series)
        return lambda window: tifffile.imread(path, series=number)[window], series.shape
    block = [1] * series.ndim
    for axis, page_axis in zip(own, inner, strict=True):
        block[axis] = min(segment[page_axis], series.shape[axis])
    page_counts = [series.shape[axis] for axis in outer]
    decode = partial(page.decode, jpegtables=page.jpegtables, jpegheader=page.jpegheader)
    empty = page.nodata

    def read(window: Window) -> np.ndarray:
        def read_segment(cell: Cell, part: Window) -> np.ndarray:
            frame = np.ravel_multi_index([cell[a] for a in outer], page_counts) if outer else 0
            at, inside = [0] * 5, [slice(0, 1)] * 5
            for axis, page_axis in zip(own, inner, strict=True):
                at[page_axis], inside[page_axis] = cell[axis], part[axis]
            index = int(np.ravel_multi_index(at, grid))
            offset, length = places[frame][:, index]
            if length == 0:
                return np.full(extent(part), empty, series.dtype)
            with paths[frame].open("rb", buffering=0) as file:
                file.seek(offset)
                pixels = decode(file.read(length), index)[0]
            return pixels[tuple(inside[1:])].reshape(extent(part))

        return gather(window, block, series.dtype, read_segment)

    return read, tuple(block)

"""Several files, or variables, as the bands of one image on the finest of their grids."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from entroseg.errors import InputError
from entroseg.io.assembly.grids import Grid, aligned, covered_share
from entroseg.io.assembly.views import Resampled
from entroseg.io.image_file import ImageFile
from entroseg.io.names import distinct_names, index_of, listed, matching, words_of
from entroseg.io.stored import Stored, blamed_on
from entroseg.io.windows import Scratch, extent
from entroseg.source import Source, Window

# Files that overlap less than this are neighbouring tiles, not bands.
_LEAST_OVERLAP = 0.5
# What Landsat, Sentinel-2, HLS and Planet deliver beside the bands.
_NOT_BANDS = {"qa", "bqa", "scl", "tci", "pvi", "thumb", "udm", "udm2", "fmask", "msk", "mask"}


class Band(NamedTuple):
    name: str
    file: ImageFile
    number: int
    """Among the file's bands, from 0."""


def check_all_are_bands(paths: Sequence[Path]) -> None:
    names = distinct_names(paths)
    if others := [name for name in names if _NOT_BANDS & set(words_of(name))]:
        raise InputError(
            f"it holds layers that are no bands, such as {others[0]}. "
            f"--bands picks from {listed(names)}."
        )


def bands_of(
    paths: Sequence[Path],
    wanted: Sequence[int | str] | None,
    open_file: Callable[[Path], ImageFile],
) -> list[Band]:
    """Files that are picked by name are the only ones opened."""
    names = distinct_names(paths)
    stems = [f"{name} {path.name}" for name, path in zip(names, paths, strict=True)]
    if wanted and all(isinstance(name, str) and matching(name, stems) for name in wanted):
        paths = [
            paths[index_of(name, names if matching(str(name), names) else stems, "band")]
            for name in wanted
        ]
        names, wanted = distinct_names(paths), None
    bands = [
        band
        for name, path in zip(names, paths, strict=True)
        for band in each_band(name, open_file(path))
    ]
    known = [band.name for band in bands]
    return [bands[index_of(band, known, "band")] for band in wanted] if wanted else bands


def each_band(name: str, file: ImageFile) -> list[Band]:
    if file.n_bands == 1:
        return [Band(name, file, 0)]
    return [Band(f"{name}_{own}", file, at) for at, own in enumerate(file.band_labels)]


def stack_bands(bands: Sequence[Band], scratch: Scratch) -> Stored:
    files = list(dict.fromkeys(band.file for band in bands))
    finest = _finest(files)
    grid = Grid.of(finest)
    sources = {file: _on_grid(file, finest, scratch) for file in files}
    dtype = np.result_type(*(file.dtype for file in files))

    def read(window: Window) -> np.ndarray:
        chosen = bands[window[0]]
        parts = {file: sources[file].read(window[1:]) for file in {band.file for band in chosen}}
        pixels, missing = np.empty(extent(window), dtype), None
        for at, (_, file, number) in enumerate(chosen):
            values, counted = parts[file]
            pixels[at] = values[number]
            if counted is not None:
                missing = np.zeros(pixels.shape, bool) if missing is None else missing
                missing[at] = ~counted
        return pixels if missing is None else np.ma.MaskedArray(pixels, missing)

    resampled = [band.name for band in bands if isinstance(sources[band.file], Resampled)]
    notes = [f"Its bands are {listed([band.name for band in bands])}."]
    if resampled:
        notes.append(f"Resampled by the nearest pixel, to {grid}: {listed(resampled)}.")
    return replace(
        finest.as_stored(read),
        format=", ".join(dict.fromkeys(file.stored.format for file in files)),
        shape=(len(bands), *finest.shape),
        dtype=dtype,
        band_names=tuple(band.name for band in bands),
        parts=list(files),
        notes=notes + list(dict.fromkeys(note for file in files for note in file.notes[1:])),
    )


def _finest(files: list[ImageFile]) -> ImageFile:
    """The first of those with the smallest pixels, or the first of all if none has a place."""
    sizes = {
        file: grid.steps.prod() for file in files if (grid := Grid.of(file)).matrix is not None
    }
    least = min(sizes.values(), default=0)
    return next((file for file, size in sizes.items() if size < 1.001 * least), files[0])


def _on_grid(file: ImageFile, finest: ImageFile, scratch: Scratch) -> Source:
    theirs, ours = Grid.of(file), Grid.of(finest)
    with blamed_on(file.path):
        if (source := aligned(file, theirs, ours)) is not None:
            return source
    indices = ours.indices_in(theirs)
    if indices is None or covered_share(theirs, ours) < _LEAST_OVERLAP:
        raise InputError(
            f"{file.path.name} is no band of the same scene as {finest.path.name}: it has "
            f"{theirs}, and that has {ours}. For separate images, use `entroseg run`."
        )
    return Resampled(file, ours.shape, indices, scratch)

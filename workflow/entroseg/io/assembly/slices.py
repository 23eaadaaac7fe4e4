"""Files of one plane each, as the slices of a volume or the frames of a film."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from entroseg.errors import InputError
from entroseg.io.assembly.grids import Grid, aligned
from entroseg.io.geometry import Geometry
from entroseg.io.image_file import ImageFile
from entroseg.io.names import listed
from entroseg.io.stored import Stored, blamed_on
from entroseg.io.windows import extent
from entroseg.source import Window, whole

_NOT_DEPTH = "b|band|c|ch|channel|t|time|frame|page"


def sequence_in(paths: Sequence[Path]) -> list[Path]:
    """The numbered files among these, without the odd preview or mask that lies beside them."""
    families = Counter(map(_family, paths))
    (family, count), *others = families.most_common()
    if count < 2 or any(other > 1 for _, other in others) or count <= len(others):
        return []
    return [path for path in paths if _family(path) == family]


def counted_word(paths: Sequence[Path]) -> str | None:
    """The word before the number that changes, if it speaks of bands, times or pages."""
    counted = [re.findall(r"([a-z]*)[ _-]?(\d+)", path.name.lower()) for path in sequence_in(paths)]
    words = [each[0][0] for each in zip(*counted, strict=True) if len(set(each)) > 1]
    return words[0] if len(words) == 1 and re.fullmatch(_NOT_DEPTH, words[0]) else None


def slices_among(paths: Sequence[Path]) -> list[Path]:
    """A folder's slices, if the numbers in their names leave no doubt of their order."""
    ways = "Name the slices' files with --axes ZYX, or use `entroseg run` for separate images."
    if not (slices := sequence_in(paths)):
        raise InputError(
            f"its images are not one numbered sequence: {listed([path.name for path in paths])}. "
            f"--axes CYX takes them as bands. {ways}"
        )
    numbers = [[int(number) for number in re.findall(r"\d+", path.name)] for path in slices]
    varying = {each for each in zip(*numbers, strict=True) if len(set(each)) > 1}
    # Names may also hold a depth or a time. A number that repeats counts a second axis.
    if not varying or any(len(set(each)) < len(slices) for each in varying):
        raise InputError(
            f"its names do not count along one axis: {listed([p.name for p in slices[:4]])}. {ways}"
        )
    steps = [[b - a for a, b in pairwise(each)] for each in sorted(varying)]
    if all(len(set(each)) > 1 for each in steps):
        at = steps[0].index(max(steps[0]))
        raise InputError(
            f"a slice is missing between {slices[at].name} and {slices[at + 1].name}. {ways}"
        )
    return slices


def stack_slices(
    paths: Sequence[Path], letter: str, open_plane: Callable[[Path], ImageFile]
) -> Stored:
    """Only the first header is read now. Each file is opened, and checked, as it is decoded."""
    first = open_plane(paths[0])
    grid, shape = Grid.of(first), (first.max_bands, *first.shape)

    def read_plane(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
        file = open_plane(path)
        if file.max_bands == first.max_bands:
            file.keep_all_bands()
        with blamed_on(path):
            plane = aligned(file, Grid.of(file), grid)
        # Optimisers save some grey slices with a palette, which gives three equal bands.
        fits = file.n_bands == first.max_bands or (file.n_bands, first.max_bands) == (1, 3)
        if plane is None or not fits or _traits(file) != _traits(first):
            raise InputError(
                f"{path.name} has {_describe(file)}, but {paths[0].name} has {_describe(first)}. "
                "For separate images, use `entroseg run`."
            )
        return plane.read(whole(first.shape))

    def read(window: Window) -> np.ndarray:
        pixels, missing = np.empty(extent(window), first.dtype), np.zeros(extent(window), bool)
        for at, path in enumerate(paths[window[0]]):
            values, counted = read_plane(path)
            pixels[at] = np.broadcast_to(values, shape)[window[1:]]
            if counted is not None:
                missing[at] = ~counted[window[2:]]
        return np.ma.MaskedArray(pixels, missing)

    geometry = replace(first.geometry, pyramid=None)
    if letter == "Z" and not geometry.on_map:
        geometry = Geometry(kind="raster")
    return replace(
        first.as_stored(read),
        format=f"{first.stored.format} slices",
        axes=letter + "C" + (first.letters if geometry.kind == first.geometry.kind else "YX"),
        shape=(len(paths), *shape),
        block=(1, *shape),
        geometry=geometry,
        lossy=first.stored.lossy,
        notes=[f"Its planes are the files {paths[0].name} to {paths[-1].name}."],
    )


def _family(path: Path) -> str:
    return re.sub(r"\d+", "0", path.name.lower())


def _traits(file: ImageFile) -> str:
    """What every slice must share, besides its grid."""
    size = f", spacing {' x '.join(f'{step:.4g}' for step in file.spacing)}" if file.spacing else ""
    return f"{file.dtype}{size}"


def _describe(file: ImageFile) -> str:
    return (
        f"{Grid.of(file)} and {file.max_bands} band{'s' * (file.max_bands > 1)} of {_traits(file)}"
    )

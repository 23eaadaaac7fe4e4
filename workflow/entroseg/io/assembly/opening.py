"""From what the user names to one image: a file, its variables, or files as bands or slices."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from entroseg.errors import InputError
from entroseg.io.assembly.bands import Band, bands_of, check_all_are_bands, each_band, stack_bands
from entroseg.io.assembly.slices import counted_word, sequence_in, slices_among, stack_slices
from entroseg.io.choice import Choice, Undecided
from entroseg.io.formats import files_of, format_of, images_in, open_stored
from entroseg.io.image_file import ImageFile
from entroseg.io.names import in_natural_order, listed, matching
from entroseg.io.stored import Stored, blamed_on
from entroseg.io.windows import Scratch

_MOST_NUMBERED_BANDS = 4


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options of `open_image`."""

    bands: Sequence[int | str] | None = None
    subimage: int | str | None = None
    frame: int | None = None
    axes: str | None = None
    nodata: float | None = None
    volume: bool = False
    """Whether the image is known to be a volume."""
    mosaic: bool = False


def open_paths(paths: Sequence[Path], reading: Reading, scratch: Scratch) -> ImageFile:
    path = paths[0]
    if reading.mosaic:
        return _open_mosaic(paths, replace(reading, mosaic=False), scratch)
    with blamed_on(path):
        if len(paths) == 1 and format_of(path) is not None:
            return _open_file(path, reading, scratch)
    folder = path if len(paths) == 1 else None
    place = folder or Path(os.path.commonpath([each.absolute().parent for each in paths]))
    with blamed_on(place, *paths):
        files = images_in(folder) if folder else list(paths)
        if not files:
            raise InputError(
                "this folder holds no images. `entroseg run` looks in its folders too."
            )
        if len(files) == 1 or (".ome." in files[0].name and set(files) <= set(files_of(files[0]))):
            return open_paths(files[:1], reading, scratch)
        letter = _outer_axis(files, reading, listed_by_user=not folder)
        if letter != "C":
            # Listed files are all used. They are sorted, since a shell puts 10 before 2.
            slices = slices_among(files) if folder else in_natural_order(files)
            stored = stack_slices(slices, letter, _plane_opener(scratch))
            if others := sorted(each.name for each in set(files) - set(slices)):
                stored.notes.append(f"Left out, as no slices: {listed(others)}.")
            if not reading.axes and not reading.volume:
                stored.notes.append("If they are bands, give --axes CYX.")
            return _as_read(place, stored, replace(reading, axes=None), scratch)
        if folder and not reading.bands:
            check_all_are_bands(files)
        own = replace(reading, bands=None, nodata=None, axes=_without_bands(reading.axes))
        bands = bands_of(files, reading.bands, lambda file: open_paths([file], own, scratch))
        return _open_bands(place, bands, reading, scratch)


def open_slices_of(
    folder: Path, scratch: Scratch, prepare: Callable[[Stored], None] = lambda stored: None
) -> Stored:
    """A folder as a volume, whatever its files are. `prepare` may change how each is read."""
    if not (files := images_in(folder)):
        raise InputError("this folder holds no images.")
    return stack_slices(slices_among(files), "Z", _plane_opener(scratch, prepare))


def _open_mosaic(paths: Sequence[Path], reading: Reading, scratch: Scratch) -> ImageFile:
    from entroseg.io.assembly.mosaic import footprint, join_tiles

    place = paths[0]
    with blamed_on(place, *paths):
        if len(paths) == 1 and format_of(place) is None:
            paths = images_in(place) or paths
        # Files that cover the same ground are the bands of one tile.
        by_ground: dict[object, list[Path]] = {}
        opened = {path: open_paths([path], replace(reading, bands=None), scratch) for path in paths}
        for path, file in opened.items():
            by_ground.setdefault(footprint(file), []).append(path)
        if len(by_ground) == 1 < len(opened):
            raise InputError(
                "its files all cover the same ground, so they are no tiles of a mosaic."
            )
        files = [
            open_paths(group, reading, scratch) if group[1:] or reading.bands else opened[group[0]]
            for group in by_ground.values()
        ]
        if len(files) == 1:
            return files[0]
        image = ImageFile(place, join_tiles(files), scratch)
    image.position = files[0].position
    if reading.bands:
        image.label_bands_as(files[0])
    return image


def _open_file(path: Path, reading: Reading, scratch: Scratch) -> ImageFile:
    axes = (reading.axes or "").strip().upper()
    stack = reading.volume or (len(axes) > 2 and axes != "YXC")
    try:
        stored = open_stored(path, Choice(reading.subimage, reading.frame, stack))
    except Undecided as several:
        names = [band for band in reading.bands or () if isinstance(band, str)]
        if not names or not all(matching(name, several.names) for name in names):
            raise
        files = [_open_file(path, replace(reading, bands=None, subimage=n), scratch) for n in names]
        bands = [band for file in files for band in each_band(file.stored.scene.name, file)]
        return _open_bands(path, bands, reading, scratch)
    frame = reading.frame
    if stored.scene.kind == "page" and reading.subimage is None:
        frame = None
    elif stored.scene.total == 1 and reading.subimage is not None and not stored.scene.name:
        if stored.doubt and isinstance(reading.subimage, int):  # Pages of an unknown kind.
            frame = reading.subimage
        elif reading.subimage != 1:
            raise InputError(f"it has no subimage {reading.subimage}: it holds one image.")
    if reading.volume:
        stored.doubt = None
    return _as_read(path, stored, replace(reading, frame=frame), scratch)


def _outer_axis(files: list[Path], reading: Reading, *, listed_by_user: bool) -> str:
    """Whether the files are bands (C), slices (Z) or frames (T)."""
    if any(isinstance(band, str) for band in reading.bands or ()):
        return "C"
    try:
        first = open_paths((sequence_in(files) or files)[:1], Reading(), Scratch())
    except Undecided:
        return "C"
    except InputError:
        if reading.axes or reading.volume:  # The file may open with these options.
            return "C" if listed_by_user else "Z"
        raise
    if len(first.shape) > 2:
        return "C"
    if (letter := (reading.axes or " ").strip().upper()[:1]) in ("C", "Z", "T"):
        return letter
    if reading.volume:
        return "Z"
    if first.geometry.on_map or first.geometry.kind == "medical":
        return "C"
    if not listed_by_user:
        if word := counted_word(files):
            raise InputError(
                f"its files count {word!r}, which may not be depth. Give --axes CYX for bands or "
                "--axes ZYX for slices, or use `entroseg run` for separate images."
            )
        return "Z"
    if len(sequence_in(files)) > _MOST_NUMBERED_BANDS:
        raise InputError(
            f"{len(files)} numbered files could be slices or bands: give --axes ZYX or --axes CYX."
        )
    return "C"


def _without_bands(axes: str | None) -> str | None:
    """The axes of each band file. Those of a plane need no naming."""
    rest = (axes or "").strip().upper().removeprefix("C")
    return rest if len(rest) > 2 else None


def _open_bands(place: Path, bands: list[Band], reading: Reading, scratch: Scratch) -> ImageFile:
    image = ImageFile(place, stack_bands(bands, scratch), scratch, nodata=reading.nodata)
    image.keep_all_bands()
    image.position = bands[0].file.position
    return image


def _as_read(path: Path, stored: Stored, reading: Reading, scratch: Scratch) -> ImageFile:
    options = {name: getattr(reading, name) for name in ("bands", "frame", "axes", "nodata")}
    return ImageFile(path, stored, scratch, **options)


def _plane_opener(
    scratch: Scratch, prepare: Callable[[Stored], None] = lambda stored: None
) -> Callable[[Path], ImageFile]:
    def open_plane(path: Path) -> ImageFile:
        try:
            with blamed_on(path):
                stored = open_stored(path, Choice())
                prepare(stored)
                # The volume keeps the decoded pixels, so each plane's scratch goes with it.
                return ImageFile(path, stored, Scratch(scratch.folder))
        except Undecided:
            raise InputError(f"{path}: a slice must hold one image, and this has more.") from None

    return open_plane

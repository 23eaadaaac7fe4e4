"""DICOM: one image, a multi-frame file, or a folder of slices. Its maps are saved as NIfTI."""

from pathlib import Path
from typing import TYPE_CHECKING

from entroseg.io.choice import Choice

if TYPE_CHECKING:
    from entroseg.io.stored import Stored

SUFFIXES: tuple[str, ...] = (".dcm", ".dicom", ".ima")


def matches(path: Path, head: bytes) -> bool:
    if not head:
        return any(map(is_dicom, path.iterdir()))
    # Old files have no preamble and often no suffix: they start with a tag of a low group.
    named = path.name.lower().endswith(SUFFIXES) and head[1:2] == b"\0"
    return head[128:132] == b"DICM" or named or (head[:2] == b"\x08\0" and head[3:4] == b"\0")


def files(path: Path) -> list[Path]:
    return list(filter(is_dicom, sorted(path.iterdir()))) if path.is_dir() else [path]


def open(path: Path, choice: Choice) -> "Stored":
    from entroseg.io.formats.dicom.reader import read_header

    return read_header(files(path), choice)


def is_dicom(path: Path) -> bool:
    """A damaged file counts by its name, so that a series is not read without it."""
    if path.name.startswith(".") or path.name.upper() == "DICOMDIR" or not path.is_file():
        return False
    if path.name.lower().endswith(SUFFIXES):
        return True
    try:
        with path.open("rb") as file:
            return matches(path, file.read(132) or b" ")
    except OSError:
        return False


def series_in(folder: Path) -> list[list[Path]]:
    if not (paths := files(folder)):
        return []
    from entroseg.io.formats.dicom.reader import group_series

    return group_series(paths)

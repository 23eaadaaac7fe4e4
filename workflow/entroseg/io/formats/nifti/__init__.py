"""NIfTI-1 and NIfTI-2, plain or gzipped."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from entroseg.io.choice import Choice

if TYPE_CHECKING:
    from entroseg.io.image_file import ImageFile
    from entroseg.io.stored import Stored
    from entroseg.source import Source

SUFFIXES: tuple[str, ...] = (".nii", ".nii.gz")


def matches(path: Path, head: bytes) -> bool:
    return bool(head) and path.name.lower().endswith(SUFFIXES)


def files(path: Path) -> list[Path]:
    return [path]


def open(path: Path, choice: Choice) -> "Stored":
    from entroseg.io.formats.nifti.reader import read_header

    return read_header(path)


def write(path: Path, maps: Sequence["Source"], like: "ImageFile", *, labels: bool) -> None:
    from entroseg.io.formats.nifti.writer import write_maps

    write_maps(path, maps, like, labels=labels)

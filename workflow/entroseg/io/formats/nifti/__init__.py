"""NIfTI-1 and NIfTI-2, plain, gzipped or as a pair of .hdr and .img."""

from pathlib import Path
from typing import TYPE_CHECKING

from entroseg.io.choice import Choice

if TYPE_CHECKING:
    from entroseg.io.stored import Stored

SUFFIXES: tuple[str, ...] = (".nii", ".nii.gz")
_HEADER_BYTES = 348


def matches(path: Path, head: bytes) -> bool:
    return bool(head) and (path.name.lower().endswith(SUFFIXES) or len(files(path)) == 2)


def files(path: Path) -> list[Path]:
    """The header's file first. ENVI has pairs of the same names, but its header is text."""
    if path.suffix.lower() in (".hdr", ".img"):
        case = str.upper if path.suffix.isupper() else str.lower
        pair = [path.with_suffix(case(suffix)) for suffix in (".hdr", ".img")]
        if pair[0].is_file():
            with pair[0].open("rb") as file:
                if file.read(4) in (
                    _HEADER_BYTES.to_bytes(4, order) for order in ("big", "little")
                ):
                    return pair
    return [path]


def open(path: Path, choice: Choice) -> "Stored":
    from entroseg.io.formats.nifti.reader import read_header

    return read_header(files(path)[0], files(path)[-1])

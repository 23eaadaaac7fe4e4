"""PNG, JPEG, BMP, GIF and WebP. They can only be decoded whole."""

from pathlib import Path
from typing import TYPE_CHECKING

from entroseg.io.choice import Choice
from entroseg.io.formats import gdal

if TYPE_CHECKING:
    from entroseg.io.stored import Stored

SUFFIXES: tuple[str, ...] = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp")


def matches(path: Path, head: bytes) -> bool:
    return head.startswith((b"\x89PNG", b"\xff\xd8\xff", b"BM", b"GIF8")) or head[8:12] == b"WEBP"


def files(path: Path) -> list[Path]:
    return gdal.with_sidecars(path)


def open(path: Path, choice: Choice) -> "Stored":
    from entroseg.io.formats.picture.reader import read_header

    return read_header(path)

"""Zarr 2 and 3: OME-Zarr, xarray's data sets and plain arrays."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from entroseg.errors import InputError
from entroseg.io.choice import Choice

if TYPE_CHECKING:
    from entroseg.io.stored import Stored

SUFFIXES: tuple[str, ...] = ()


def matches(path: Path, head: bytes) -> bool:
    return not head and is_store(path)


def is_store(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def files(path: Path) -> list[Path]:
    """Its metadata and chunks, but not the label images that OME-Zarr keeps beside an image."""
    found = []
    for folder, folders, names in os.walk(path, followlinks=True):
        if "labels" in folders and "0" in folders:
            folders.remove("labels")
        folders.sort()
        found += [Path(folder, name) for name in sorted(names)]
    return found


def open(path: Path, choice: Choice) -> "Stored":
    try:
        from entroseg.io.formats.zarr.reader import read_header

        return read_header(path, choice)
    except ModuleNotFoundError as error:
        raise InputError(
            f'Zarr needs the package {error.name}, of the extra `zarr`: pip install ".[zarr]".'
        ) from None

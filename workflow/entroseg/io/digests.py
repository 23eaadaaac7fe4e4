"""The digests of files, and the record of those that one result is made from."""

import hashlib
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

_LARGE_BYTES = 16 << 20


def digest(path: Path) -> str:
    """A file's SHA-256. For a folder, as a Zarr store is, that of its files' names and digests."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        lines = (f"{digest(file)}  {file.relative_to(path).as_posix()}\n" for file in files)
        return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class InputFiles:
    """No output may replace one of these, and the summary lists their digests."""

    def __init__(self) -> None:
        self.paths: dict[str, Path] = {}
        """What was given, by its role."""
        self.origins: list[Path] = []
        """The files that an array was read from."""
        self._stamps: dict[str, dict[Path, tuple[int, ...] | None]] = {}

    def add(self, role: str, path: Path, files: Sequence[Path] | None = None) -> None:
        """`files` are all that reading `path` involves."""
        self.paths[role] = path
        self._stamps[role] = {file: _stamp(file) for file in ([path] if files is None else files)}

    def existing(self) -> list[Path]:
        every = (file for files in (*self._stamps.values(), self.origins) for file in files)
        return [file for file in every if file.exists()]

    def changed(self) -> list[str]:
        """The roles whose files are no longer as they were when they were added."""
        stamps = self._stamps.items()
        return [role for role, files in stamps if any(_stamp(f) != files[f] for f in files)]

    def provenance(self) -> dict[str, Any]:
        """Each input's name and SHA-256. For several files, that of their digests in a row."""
        records, changed = {}, self.changed()
        for role in (role for role in self.paths if role not in changed):
            digests = [_remembered_digest(file) for file in self._stamps[role]]
            joined = hashlib.sha256("".join(digests).encode()).hexdigest()
            records[role] = {
                "name": self.paths[role].absolute().name,
                "sha256": digests[0] if len(digests) == 1 else joined,
            }
        return records


def _stamp(file: Path) -> tuple[int, ...] | None:
    status = file.stat() if file.exists() else None
    return status and (status.st_size, status.st_ino, status.st_ctime_ns)


def _remembered_digest(file: Path) -> str:
    """Each frame of a large file is a sample, and it is read for all of them once."""
    is_large = file.stat().st_size >= _LARGE_BYTES
    return _digest_while(file.absolute(), _stamp(file)) if is_large else digest(file)


@lru_cache(64)
def _digest_while(file: Path, stamp: object) -> str:
    return digest(file)

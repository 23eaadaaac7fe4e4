"""Outputs that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

PARTIAL = ".partial-"
"""Starts the name of anything unfinished. The next attempt at the same output clears it."""


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """Yield a path to write to, with the same suffix. On success it becomes `path`."""
    path = Path(path)
    partial = _partial_of(path)
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: str | Path) -> Iterator[Path]:
    """Yield an empty folder. On success it replaces `path` and all in it, so that must be ours."""
    path = Path(path)
    partial = _partial_of(path)
    partial.mkdir()
    try:
        yield partial
        # Renamed first, because a half-deleted folder would look like a result.
        old = partial.with_name(partial.name.replace("-", "-old", 1))
        if path.exists():
            path.replace(old)
        partial.replace(path)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8 with Unix line ends, whole or not at all."""
    with atomic_file(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def _partial_of(path: Path) -> Path:
    """A name of this process's own, so that a job which outlived its run cannot mix with it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for name in _leftovers(path.parent.absolute()):
        if name.removeprefix(PARTIAL).partition("-")[2] == path.name:
            leftover = path.with_name(name)
            if leftover.is_dir():
                shutil.rmtree(leftover, ignore_errors=True)
            else:
                leftover.unlink(missing_ok=True)
    return path.with_name(f"{PARTIAL}{os.getpid()}-{path.name}")


@lru_cache(64)
def _leftovers(folder: Path) -> list[str]:
    """Listed once, or filling a folder would take the square of its size."""
    return [entry.name for entry in os.scandir(folder) if entry.name.startswith(PARTIAL)]

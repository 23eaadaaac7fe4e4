"""Digests of the inputs' contents, and what their headers say, remembered between runs."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from entroseg import __version__
from entroseg.errors import InputError
from entroseg.io.digests import digest
from entroseg.io.formats import files_of
from entroseg.pipeline.records import digest_of, read_record, write_record

# The coarsest file times. A file that is younger may change again and keep its time.
_TICK_NS = 2_000_000_000


class Contents:
    """A file is read again when its size, inode or either of its times changes."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._known = read_record(cache)

    def digests(self, path: Path) -> dict[str, str]:
        """The SHA-256 of each file that io reads for an input, by its path from the input's."""
        try:
            files = self._files_of(path)
        except (InputError, OSError):
            files = [path]
        top = path if path.is_dir() else path.parent
        return {os.path.relpath(file, top): self.digest(file) for file in files}

    def digest(self, file: Path) -> str:
        """If the file cannot be read, the reason stands in."""
        try:
            return self._digest(file) if file.is_file() else "missing"
        except OSError as error:
            return f"unreadable ({error.strerror})"

    def remembered(self, question: Any, answer: Callable[[], Any]) -> Any:
        """`answer()`, which JSON must hold, once for each `question`. Put digests in that."""
        key = digest_of([question, __version__])
        if key not in self._known:
            self._known[key] = answer()
        return self._known[key]

    def save(self) -> None:
        write_record(self._cache, self._known)

    def _files_of(self, path: Path) -> list[Path]:
        """GDAL is slow to ask, and its list holds while the files and their folders do."""

        def stamps(files: list[Path]) -> list[Any]:
            return [[self.digest(file), file.parent.stat().st_mtime_ns] for file in files]

        key = f"files of {path}"
        if known := self._known.get(key):
            files = list(map(Path, known["files"]))
            if stamps(files) == known["stamps"]:
                return files
        files = files_of(path)
        if len(files) > 1 and path.is_file():
            now = stamps(files)
            if all(time.time_ns() - changed > _TICK_NS for _, changed in now):
                self._known[key] = {"files": list(map(str, files)), "stamps": now}
        return files

    def _digest(self, file: Path) -> str:
        status = file.stat()
        # Unlike the modification time, the change time cannot be set back.
        stamp = [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]
        known = self._known.get(str(file))
        if known and known[:-1] == stamp:
            return str(known[-1])
        settled = time.time_ns() - status.st_ctime_ns > _TICK_NS
        found = digest(file)
        if settled:
            self._known[str(file)] = [*stamp, found]
        return found

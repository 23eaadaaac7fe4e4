"""Arrays with a row for each region, of which there can be more than a memory budget holds."""

import mmap
import tempfile
import threading
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.memory import resident_memory

# Left free for the tile at hand, and for the pages that are touched between two checks.
_MARGIN = 96 << 20
_FILE_BYTES = 64 << 20
_CHECK_SECONDS = 0.005


class Workspace:
    """Gives arrays in memory while the budget lasts, and then in unnamed files in `folder`.

    The pages of those files count as the process's memory, so they are handed back to the system
    whenever it nears the budget. Use it in a `with` statement.
    """

    def __init__(self, budget: int | None = None, folder: Path | None = None) -> None:
        self._budget, self._folder = budget, folder
        self._room = (budget - resident_memory() - 2 * _MARGIN) // 2 if budget else 1 << 62
        self._maps: list[mmap.mmap] = []
        self._unused = np.empty(0, np.uint8)
        self._closed = threading.Event()

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._release()

    def zeros(self, shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
        size = -(-int(np.prod(shape)) * np.dtype(dtype).itemsize // 8) * 8
        if size <= max(self._room, 0):
            self._room -= size
            return np.zeros(shape, dtype)
        if size > len(self._unused):
            self._unused = self._mapped(max(size, _FILE_BYTES))
        array, self._unused = np.ndarray(shape, dtype, self._unused), self._unused[size:]
        return array

    def keep(self, array: np.ndarray) -> np.ndarray:
        kept = self.zeros(array.shape, array.dtype)
        kept[...] = array
        return kept

    def _mapped(self, size: int) -> np.ndarray:
        with tempfile.TemporaryFile(dir=self._folder) as file:
            # Written out, so that a full disk is an error here and not a crash later.
            file.writelines(bytes(1 << 16) for _ in range(0, size, 1 << 16))
            file.flush()
            self._maps.append(pages := mmap.mmap(file.fileno(), size))
        if len(self._maps) == 1:
            threading.Thread(target=self._watch, daemon=True).start()
        return np.frombuffer(pages, np.uint8)

    def _watch(self) -> None:
        assert self._budget is not None
        while not self._closed.wait(_CHECK_SECONDS):
            if resident_memory() > self._budget - _MARGIN:
                self._release()

    def _release(self) -> None:
        for pages in self._maps:
            pages.madvise(mmap.MADV_DONTNEED)

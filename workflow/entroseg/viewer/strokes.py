"""The paint on one image. Only painted chunks take memory, and each has a file of its own."""

from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np

from entroseg.errors import InputError
from entroseg.io.atomic import atomic_file
from entroseg.source import Window

_SIDE = {2: 256, 3: 64}

Corner = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Strokes:
    """A `Source` of zones. It never changes, so a fit can read it while the painting goes on."""

    shape: tuple[int, ...]
    folder: Path
    chunks: dict[Corner, np.ndarray] = field(default_factory=dict)
    labels: dict[Corner, frozenset[int]] = field(default_factory=dict)
    """Those in each chunk."""
    n_bands = 1
    spacing = None

    @classmethod
    def saved(cls, shape: tuple[int, ...], folder: Path) -> Self:
        strokes = cls(shape, folder)
        for path in folder.glob("[0-9]*.npz"):
            try:
                with np.load(path) as file:
                    chunk, grid = file["marks"], tuple(file["grid"].tolist())
            except (BadZipFile, EOFError, KeyError, ValueError) as error:
                raise InputError(f"{path}: these strokes are damaged.") from error
            if grid != shape:
                raise InputError(f"{path} was painted on a grid of {grid}, and not of {shape}.")
            strokes._keep(tuple(map(int, path.stem.split("_"))), chunk)
        return strokes

    @property
    def painted(self) -> set[int]:
        return set().union(*self.labels.values())

    def is_blank(self, window: Window) -> bool:
        return self.chunks.keys().isdisjoint(self._corners(window))

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        marks = np.zeros([part.stop - part.start for part in window], np.uint8)
        for corner in self.chunks.keys() & self._corners(window):
            in_chunk, in_window = self._overlap(corner, window)
            marks[in_window] = self.chunks[corner][in_chunk]
        return marks[None], None

    def with_marks(self, window: Window, marks: np.ndarray) -> Self:
        """With this window replaced, also on disk. It is the same object if nothing changes."""
        new, side = replace(self, chunks=dict(self.chunks), labels=dict(self.labels)), self._side
        is_changed = False
        for corner in self._corners(window):
            in_chunk, in_window = self._overlap(corner, window)
            chunk = self.chunks.get(corner, np.zeros([side] * len(corner), np.uint8))
            if np.array_equal(chunk[in_chunk], marks[in_window]):
                continue
            chunk, is_changed = chunk.copy(), True
            chunk[in_chunk] = marks[in_window]
            with atomic_file(self.folder / f"{'_'.join(map(str, corner))}.npz") as partial:
                np.savez_compressed(partial, marks=chunk, grid=self.shape)
            new._keep(corner, chunk)
        return new if is_changed else self

    def without(self, label: int) -> Self:
        strokes = self
        for corner, chunk in self.chunks.items():
            window = tuple(slice(at, at + self._side) for at in corner)
            strokes = strokes.with_marks(window, chunk * (chunk != label))
        return strokes

    @property
    def _side(self) -> int:
        return _SIDE[len(self.shape)]

    def _keep(self, corner: Corner, chunk: np.ndarray) -> None:
        self.chunks[corner] = chunk
        self.labels[corner] = frozenset(np.unique(chunk[chunk > 0]).tolist())

    def _corners(self, window: Window) -> list[Corner]:
        side = self._side
        return list(product(*(range(p.start // side * side, p.stop, side) for p in window)))

    def _overlap(self, corner: Corner, window: Window) -> tuple[Window, Window]:
        """Where they meet: in the chunk, and in the window."""
        pairs = list(zip(corner, window, strict=True))
        shared = tuple(slice(max(c, p.start), min(c + self._side, p.stop)) for c, p in pairs)
        return within(shared, corner), within(shared, tuple(part.start for part in window))


def within(window: Window, corner: Corner) -> Window:
    """The window, counted from another corner."""
    return tuple(slice(p.start - c, p.stop - c) for p, c in zip(window, corner, strict=True))

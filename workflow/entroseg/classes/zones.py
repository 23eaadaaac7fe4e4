"""A file's or an array's classes, and its pixels as the labels of a class table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from entroseg.classes.table import Class, ClassTable
from entroseg.errors import InputError
from entroseg.settings import MAX_CLASSES
from entroseg.source import Derived, Source, Window
from entroseg.tiles import tiles

# A class is no more than this many times as large as the others together. A background is.
_LARGEST_CLASS = 4


@dataclass(frozen=True, eq=False)
class Zones:
    """Training zones as the user gave them."""

    source: Source
    classes: Mapping[int, Class]
    """By the value that the source holds for it. Any other value is unlabelled."""

    @classmethod
    def of_raster(cls, source: Source, named: Sequence[Class] = ()) -> "Zones":
        """0 is unlabelled, unless the missing pixels are the background."""
        sizes, missing = Counter[float](), 0
        for window in tiles(source.shape):
            (values,), known = source.read(window)
            values = values.ravel() if known is None else values[known]
            missing += 0 if known is None else known.size - values.size
            codes, counts = np.unique(values[values != 0], return_counts=True)
            sizes.update(dict(zip(codes.tolist(), counts.tolist(), strict=True)))
            sizes[0] += values.size - int(counts.sum())
            if len(sizes) > MAX_CLASSES + 1:
                count = len(sizes) - 1
                raise InputError(f"The zones must mark 1 to {MAX_CLASSES} classes, not {count}.")
        names, zeros = {each.code: each for each in named}, sizes.pop(0)
        has_background = zeros < missing and zeros <= _LARGEST_CLASS * sizes.total()
        for code in sizes:
            if code % 1 or (code < 0 and not has_background):
                raise InputError(f"Training zone {code:g} is not a whole number above 0.")
        found = sorted([*map(int, sizes), *[0] * bool(zeros and has_background)])
        return cls(source, {code: names.get(code) or Class(code) for code in found})

    def labelled(self, table: ClassTable) -> Source:
        """Each pixel's label in the table, or 0. A class that the table lacks gets a spare one."""
        classes = list(self.classes.values())
        spare = min(set(range(1, 256)) - set(table.labels), default=0)
        labels = [row.label if row else spare for row in table.find(classes)]
        return _Labelled(self.source, np.array(list(self.classes)), np.array(labels, np.uint8))


@dataclass(frozen=True, eq=False)
class _Labelled(Derived):
    values: np.ndarray
    labels: np.ndarray

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        values, known = self.source.read(window)
        marked = np.ones(values.shape, bool) if 0 in self.values else values != 0
        marked &= True if known is None else known
        labels = np.zeros(values.shape, np.uint8)
        labels[marked] = self.labels[np.searchsorted(self.values, values[marked])]
        return labels, None

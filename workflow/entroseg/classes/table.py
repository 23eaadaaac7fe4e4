"""The class table: each class's label, code, name and colour, from the zones to the last file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from unicodedata import normalize

import numpy as np

from entroseg.colours import class_colours
from entroseg.errors import InputError

MAX_LABEL = 255
MAX_NAME = 200


@dataclass(frozen=True)
class Class:
    """A class of a model, or of a user's file. Text that is empty was not given."""

    code: int | None = None
    """Its number in the training zones or the truth. It may be 0, negative or large."""
    name: str = ""
    colour: str = ""
    """As `#rrggbb`."""
    label: int = 0
    """Its value in label maps, from 1. A class has none until it joins a table."""
    zone: str = ""
    """Its name in the training zones, which a legend does not change."""

    def __post_init__(self) -> None:
        if not 0 <= self.label <= MAX_LABEL:
            raise InputError(f"A label is from 1 to {MAX_LABEL}, and not {self.label}.")
        if not re.fullmatch("(#[0-9a-f]{6})?", self.colour):
            raise InputError(f"A colour is written as #1a9850, and not as {self.colour!r}.")
        if len(self.name) > MAX_NAME:
            raise InputError(f"The name {self.name[:20]}... has over {MAX_NAME} characters.")
        object.__setattr__(self, "name", one_line(self.name))

    @property
    def key(self) -> str:
        """How the training zones call it: by its code, or else by its name there."""
        return self.zone if self.code is None else str(self.code)

    def __str__(self) -> str:
        name = self.zone or self.name
        if self.code is None:
            return name or str(self.label)
        return f"{self.code} ({name})" if name else str(self.code)


@dataclass(frozen=True)
class ClassTable:
    """A row for each class. Those of one name are merged, under the lowest of their labels."""

    rows: tuple[Class, ...] = ()

    @classmethod
    def of(cls, labels: Iterable[int], known: "ClassTable | None" = None) -> "ClassTable":
        """For these labels alone and in this order, with what `known` says of them."""
        rows = {row.label: row for row in (known.rows if known else ())}
        return cls(tuple(rows.get(label) or Class(label=label) for label in labels))

    @classmethod
    def of_codes(cls, codes: Sequence[int]) -> "ClassTable":
        """For zones that are only numbers, in this order."""
        rows = {row.code: row for row in cls().including([Class(code) for code in codes]).rows}
        return cls(tuple(rows[code] for code in codes)).ranked()

    @property
    def labels(self) -> tuple[int, ...]:
        return tuple(row.label for row in self.rows)

    @property
    def is_supervised(self) -> bool:
        """Whether training zones say what the labels mean."""
        return any(row.key for row in self.rows)

    @cached_property
    def groups(self) -> dict[int, list[Class]]:
        """By each label that is left after merging, in ascending order, its classes."""
        by_name: dict[str | int, list[Class]] = {}
        for row in sorted(self.rows, key=lambda row: row.label):
            by_name.setdefault(name_key(row.name) or row.label, []).append(row)
        return {group[0].label: group for group in by_name.values()}

    @property
    def names(self) -> dict[int, str]:
        return {label: group[0].name for label, group in self.groups.items()}

    @property
    def merges(self) -> bool:
        return len(self.groups) < len(self.rows)

    @cached_property
    def lookup(self) -> np.ndarray:
        """From each label of the model to its label after merging."""
        table = np.arange(MAX_LABEL + 1, dtype=np.uint8)
        for label, group in self.groups.items():
            table[[row.label for row in group]] = label
        return table

    @cached_property
    def palette(self) -> np.ndarray:
        """Red, green and blue of every label, as uint8 of shape (256, 3)."""
        colours = class_colours(MAX_LABEL)
        for row in self.rows:
            if row.colour:
                colours[row.label] = list(bytes.fromhex(row.colour[1:]))
        return colours

    def colour(self, label: int) -> str:
        return "#" + self.palette[label].tobytes().hex()

    def named(self, name: str) -> Class | None:
        """The class of that name in the training zones, or else in the legend."""
        key = name_key(name)
        found = [
            row
            for field in ("zone", "name")
            for row in self.rows
            if name_key(getattr(row, field)) == key
        ]
        return found[0] if key and found else None

    def numbered(self, number: int | None) -> Class | None:
        """The class with that code, or else with that label."""
        found = [row for row in self.rows if number is not None and row.code == number]
        return next(iter(found or [row for row in self.rows if row.label == number]), None)

    def find(self, classes: Sequence[Class]) -> list[Class | None]:
        """The row of each class of a file. Two that have names meet by name alone."""
        by_name = [self.named(each.name) for each in classes]
        by_number = [self.numbered(each.code) for each in classes]
        pairs = list(zip(classes, by_number, strict=True))
        if any(row and each.code == row.code != row.label for each, row in pairs):
            # The file uses codes, so none of its numbers is a label.
            by_number = [row if row and row.code == each.code else None for each, row in pairs]
        numbers_agree = all(
            one is None
            or (other is not None and self.lookup[one.label] == self.lookup[other.label])
            for one, other, each in zip(by_name, by_number, classes, strict=True)
            if each.code is not None
        )

        def may_be(each: Class, row: Class | None) -> bool:
            if row is None or not numbers_agree:
                return False
            # A legend may give a numbered zone any name, so there its code still counts.
            return not (each.name and (row.zone or (row.name and row.code is None)))

        return [
            row if may_be(each, row) else named
            for each, named, row in zip(classes, by_name, by_number, strict=True)
        ]

    def including(self, *files: Sequence[Class]) -> "ClassTable":
        """With a row for each class of these training zones, alike in all of the files."""
        rows, new = {row.label: row for row in self.rows}, list[Class]()
        for classes in sorted(files, key=lambda classes: not any(each.name for each in classes)):
            for each, row in zip(classes, self.find(classes), strict=True):
                if row is not None:
                    zone = row.zone or ("" if row.name else each.name)
                    rows[row.label] = replace(row, zone=zone, name=row.name or each.name)
                elif not any(_is_same(each, other) for other in new):
                    new.append(replace(each, zone=each.name))
        codes = [each.code for each in (*self.rows, *new)]
        # Files that give one code to two names are numbered differently, so codes mean nothing.
        taken = {code for code in codes if codes.count(code) > 1} | rows.keys()
        new = [
            replace(each, code=None) if each.name and each.code in taken else each for each in new
        ]
        new.sort(key=lambda each: (each.code is None, each.code, name_key(each.name)))
        added = [replace(each, label=n) for each, n in zip(new, _labels(new, rows), strict=True)]
        table = ClassTable((*rows.values(), *added))
        if any(None in table.find(classes) for classes in files):
            raise InputError(
                "The zones' files give one code to different names, so zones that have only codes "
                "could mean either. Number the classes alike in all."
            )
        return table

    def as_zones(self) -> "ClassTable":
        """Once zones have corrected a searched model, its labels are their codes."""
        return ClassTable(tuple(r if r.key else replace(r, code=r.label) for r in self.rows))

    def ranked(self) -> "ClassTable":
        """With the labels 1 to K in the rows' order, if a code is too large to be a label."""
        codes, ranks = [row.code or 0 for row in self.rows], range(1, len(self.rows) + 1)
        if max(codes) <= MAX_LABEL or any(n != c and c in ranks for n, c in enumerate(codes, 1)):
            return self
        return ClassTable(tuple(replace(row, label=n) for n, row in enumerate(self.rows, 1)))


def _is_same(one: Class, other: Class) -> bool:
    return (
        name_key(one.name) == name_key(other.name)
        if one.name and other.name
        else one.code == other.code
    )


def _labels(new: Sequence[Class], taken: Iterable[int]) -> list[int]:
    """A code from 1 to 255 is its class's label. No label is ever another class's code."""
    taken, codes = set(taken), [each.code for each in new]
    if len(taken) + len(new) > MAX_LABEL:
        raise InputError(f"The training zones mark {len(new):,} classes, which is too many.")
    free = (label for label in count(1) if label not in taken and label not in codes)
    return [c if c and 1 <= c <= MAX_LABEL and c not in taken else next(free) for c in codes]


def one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f]", " ", text).split())


def name_key(name: str) -> str:
    """Names that differ only in letter case, spacing or Unicode form are one name."""
    return normalize("NFKC", one_line(name)).casefold()


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))

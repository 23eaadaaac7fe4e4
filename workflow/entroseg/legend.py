"""The names and colours of a model's classes. Classes of one name are merged."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from entroseg.colours import class_colours
from entroseg.errors import InputError

MAX_LABEL = 255
MAX_NAME = 200


@dataclass(frozen=True)
class Entry:
    """One class of a model. Text that is empty was not given."""

    label: int
    name: str = ""
    colour: str = ""
    """As `#rrggbb`."""
    zone: str = ""
    """Its name in the training zones, by which a truth still finds it after a renaming."""

    def __post_init__(self) -> None:
        if not 1 <= self.label <= MAX_LABEL:
            raise InputError(f"A label is from 1 to {MAX_LABEL}, and not {self.label}.")
        if not re.fullmatch("(#[0-9a-f]{6})?", self.colour):
            raise InputError(f"A colour is written as #1a9850, and not as {self.colour!r}.")
        if len(self.name) > MAX_NAME:
            raise InputError(f"The name of class {self.label} has over {MAX_NAME} characters.")
        object.__setattr__(self, "name", one_line(self.name))


@dataclass(frozen=True)
class Legend:
    """An entry for each class. Merged classes take the lowest of their labels, and its colour."""

    entries: tuple[Entry, ...] = ()

    @classmethod
    def of(cls, labels: Iterable[int], known: "Legend | None" = None) -> "Legend":
        """For these labels alone, with what `known` says of them."""
        entries = {entry.label: entry for entry in (known.entries if known else ())}
        return cls(tuple(entries.get(label) or Entry(label) for label in sorted(labels)))

    @cached_property
    def groups(self) -> dict[int, list[Entry]]:
        """By each label that is left after merging, in ascending order, its classes."""
        by_name: dict[str | int, list[Entry]] = {}
        for entry in sorted(self.entries, key=lambda entry: entry.label):
            by_name.setdefault(name_key(entry.name) or entry.label, []).append(entry)
        return {group[0].label: group for group in by_name.values()}

    @property
    def names(self) -> dict[int, str]:
        return {label: group[0].name for label, group in self.groups.items()}

    @property
    def merges(self) -> bool:
        return len(self.groups) < len(self.entries)

    @cached_property
    def lookup(self) -> np.ndarray:
        """From each label of the model to its label after merging."""
        table = np.arange(MAX_LABEL + 1, dtype=np.uint8)
        for label, group in self.groups.items():
            table[[entry.label for entry in group]] = label
        return table

    @cached_property
    def palette(self) -> np.ndarray:
        """Red, green and blue of every label, as uint8 of shape (256, 3)."""
        colours = class_colours(MAX_LABEL)
        for entry in self.entries:
            if entry.colour:
                colours[entry.label] = list(bytes.fromhex(entry.colour[1:]))
        return colours

    def colour(self, label: int) -> str:
        return "#" + self.palette[label].tobytes().hex()

    def label_named(self, name: str) -> int | None:
        """The model's label of that name in the training zones, or else in this legend."""
        for field in ("zone", "name"):
            for entry in self.entries:
                if name_key(getattr(entry, field)) == name_key(name):
                    return entry.label
        return None

    def edited(self, edits: Iterable[Entry]) -> "Legend":
        """With these names and colours. An edit of a merged class holds for all that it merges."""
        given = {edit.label: edit for edit in edits}
        labels = [entry.label for entry in self.entries]
        if strays := sorted(set(given) - set(labels)):
            raise InputError(f"There is no class {strays[0]}: the labels are {listed(labels)}.")

        def edit(entry: Entry) -> Entry:
            new = given.get(entry.label) or given.get(int(self.lookup[entry.label]), entry)
            return replace(entry, name=new.name or entry.name, colour=new.colour or entry.colour)

        return Legend(tuple(map(edit, self.entries)))


def one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f]", " ", text).split())


def name_key(name: str) -> str:
    """Names that differ only in letter case or spacing are one name."""
    return one_line(name).casefold()


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))

"""A user's legend, which names, colours and merges classes, and how its rows find theirs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from entroseg.classes.table import Class, ClassTable, listed, name_key
from entroseg.errors import InputError


class Row(NamedTuple):
    number: int | None
    """A label or a code."""
    name: str = ""
    colour: str = ""
    key: str = ""
    """The class's code or name in the training zones, where the legend gives that too."""

    @classmethod
    def of(cls, label: int | str, name: str, colour: str, key: str = "") -> "Row":
        """`label` may be the class's name in the training zones."""
        if isinstance(label, str) and not label.removeprefix("-").isdecimal():
            return cls(None, name, colour, label)
        return cls(int(label), name, colour, key)


_Matches = list[tuple[Row, Class | None]]


@dataclass(frozen=True)
class Legend:
    rows: tuple[Row, ...] = ()
    title: str = "The legend"
    """Its file, for messages."""
    is_whole: bool = False
    """Whether it is known to list every class of the result that it was written for."""

    def numbering(self, classes: Sequence[Class]) -> list[Class]:
        """The classes of training zones, with its numbers as the codes of those that have none."""
        numbers = {name_key(row.key or row.name): row.number for row in self.rows[::-1]}
        return [
            replace(each, code=numbers.get(name_key(each.name))) if each.code is None else each
            for each in classes
        ]

    def known_to(self, table: ClassTable) -> "Legend":
        """Without the rows for classes that training zones have yet to add."""
        rows = tuple(row for row, each in self._matches(table, is_new=False) if each)
        return replace(self, rows=rows, is_whole=False)

    def check_count(self, table: ClassTable, *, is_searched: bool) -> None:
        """Refuse a legend of another count, for classes whose count has just been chosen."""
        numbers = sorted(row.number or 0 for row in self.rows)
        if numbers and numbers != sorted(table.labels) and not table.is_supervised:
            looks_whole = len(numbers) > 1 and numbers == list(range(1, len(numbers) + 1))
            if is_searched or looks_whole:
                raise self._of_another_count(
                    table, "the search found" if is_searched else "there are"
                )

    def applied_to(
        self, table: ClassTable, *, is_new: bool = False, absent: Sequence[Class] = ()
    ) -> ClassTable:
        """With its names and colours. It may also list the `absent` classes.

        Nobody has seen the labels of a table that `is_new`, so they stand for no named class.
        """
        gone = {key for each in absent for key in (each.code, name_key(each.name)) if key != ""}
        matches = self._matches(table, is_new)
        result = _edited(table, matches)
        if _mistaken(result) and all(each.code is None for each in table.rows):
            matches = [(row, table.named(row.key or row.name)) for row in self.rows]
            result = _edited(table, matches)
        if mistaken := _mistaken(result):
            raise InputError(
                f"{self.title}: it gives the class {mistaken} the name {mistaken.name!r}, which "
                "in the training zones is another class. Number it as the zones are."
            )
        strays = [
            row
            for row, each in matches
            if each is None and not gone & {row.number, name_key(row.key or row.name)}
        ]
        named = {each.label for _, each in matches if each}
        unlisted = [c for c in table.rows if not {c.label, table.lookup[c.label]} & named]
        # A list of land covers may hold more classes than the zones do, but then it holds theirs.
        if strays and (unlisted or not table.is_supervised):
            raise self._of_other_classes(strays[0], table, unlisted)
        if unlisted and self.is_whole and not table.is_supervised:
            raise self._of_another_count(table, "there are")
        return result

    def _matches(self, table: ClassTable, is_new: bool) -> _Matches:
        keys = {name_key(key): each for each in table.rows for key in (each.zone, each.key) if key}
        if any(name_key(row.key) in keys for row in self.rows):
            plain = {each.label: each for each in table.rows if not each.key}
            return [(r, keys.get(name_key(r.key)) or plain.get(r.number or 0)) for r in self.rows]
        numbered = {each.code: each for each in table.rows if each.code is not None}
        if len(numbered) < len(table.rows) or not numbered.keys() <= {r.number for r in self.rows}:
            numbered |= {
                c.label: c for c in table.rows if not (is_new and c.code is None and c.zone)
            }
        return [
            (row, table.named(row.key) if row.number is None else numbered.get(row.number))
            for row in self.rows
        ]

    def _of_other_classes(self, stray: Row, table: ClassTable, unlisted: list[Class]) -> InputError:
        start = f"{self.title}: There is no class {stray.key or stray.number}"
        if not table.is_supervised:
            return InputError(f"{start}: the labels are {listed(table.labels)}.")
        return InputError(
            f"{start}{f' ({stray.name})' * bool(stray.name)}, and it has no row for "
            f"{listed(unlisted)}. To rename a class of the zones, write its code or its name there "
            "in the column `label`."
        )

    def _of_another_count(self, table: ClassTable, there_are: str) -> InputError:
        return InputError(
            f"{self.title}: it lists the classes {listed(row.number for row in self.rows)}, but "
            f"{there_are} {len(table.rows)}. Give the model that it was written for with --model, "
            "or give it a row for each class."
        )


def _edited(table: ClassTable, matches: _Matches) -> ClassTable:
    """A row for a merged class holds for all that it merges."""
    found = {each.label: row for row, each in matches[::-1] if each}

    def edited(each: Class) -> Class:
        row = found.get(each.label) or found.get(int(table.lookup[each.label]), Row(None))
        return replace(each, name=row.name or each.name, colour=row.colour or each.colour)

    return ClassTable(tuple(map(edited, table.rows)))


def _mistaken(table: ClassTable) -> Class | None:
    """A class that has taken another's name from the zones, without being merged with it."""
    owners = {name_key(each.zone): each for each in table.rows if each.zone}
    pairs = ((each, owners.get(name_key(each.name), each)) for each in table.rows)
    return next((c for c, owner in pairs if name_key(owner.name) != name_key(c.name)), None)

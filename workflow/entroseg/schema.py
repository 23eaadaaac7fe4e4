"""What a setting may hold, as its type hint says.

The library, the command, the config and a sheet's cells share this one check, and all but the
library this one reader of text. It imports no library, so that `--help` answers at once.
"""

import inspect
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, NoReturn, Self, get_args, get_origin, get_type_hints

from entroseg.errors import InputError

_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "off", "0"), False)
_KINDS = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    Path: "a file",
    str: "text",
}


@dataclass(frozen=True)
class Range:
    """The finite numbers from `lowest`, or only those above it, up to `highest`."""

    lowest: int
    highest: float = math.inf
    above: bool = False

    def __contains__(self, number: Any) -> bool:
        inside = self.lowest <= number <= self.highest and number < math.inf
        return inside and not (self.above and number == self.lowest)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        limits = {"exclusiveMinimum" if self.above else "minimum": self.lowest}
        return (
            handler(schema)
            | limits
            | ({"maximum": self.highest} if self.highest < math.inf else {})
        )

    def __str__(self) -> str:
        if self.highest < math.inf:
            return f"from {self.lowest} to {self.highest}"
        return f"above {self.lowest}" if self.above else f"of {self.lowest} or more"


Weight = Annotated[float, Range(0)]
Positive = Annotated[float, Range(0, above=True)]


class Field:
    """One setting: any of some `words`, or a value of one of some `kinds`, or `many` of those."""

    def __init__(self, name: str, hint: Any) -> None:
        parts = list(_parts(hint))
        self.name, self.many, self.optional = name, tuple in parts, NoneType in parts
        self.words = [part for part in parts if isinstance(part, str)]
        self.kinds = [kind for kind in _KINDS if kind in parts]
        self._range = next((part for part in parts if isinstance(part, Range)), None)

    def checked(self, value: Any) -> Any:
        """A program's value, in plain Python types."""
        if value is None and self.optional:
            return None
        if self.many:
            return tuple(map(self._checked_item, value if _is_list(value) else [value]))
        return self._checked_item(value)

    def parsed(self, given: Any, locate: Callable[[str], Path] = Path) -> Any:
        """What a person typed, as text or as YAML has read it. `checked` then judges the value."""
        if isinstance(given, str | Path) and Path in self.kinds:
            return locate(str(given))
        text = given.strip().casefold() if isinstance(given, str) else None
        if self.optional and (given is None or text in ("auto", "none", "null")):
            return None
        if not self.many:
            return self._parsed_item(given)
        if isinstance(given, str):
            given = _names(given) if str in self.kinds else _items(given)
        return tuple(map(self._parsed_item, given if _is_list(given) else [given]))

    def _checked_item(self, value: Any) -> Any:
        if isinstance(value, str) and value in self.words:
            return value
        if isinstance(value, str | PathLike) and Path in self.kinds:
            return Path(value)
        if isinstance(value, str) and str in self.kinds:
            return int(value) if int in self.kinds and value.strip().isdecimal() else value
        if bool in self.kinds and value in (True, False):
            return bool(value)
        for kind, numbers in ((int, Integral), (float, Real)):
            fits = kind in self.kinds and isinstance(value, numbers) and not isinstance(value, bool)
            if fits and (self._range is None or value in self._range):
                return kind(value)
        self._refuse(value)

    def _parsed_item(self, given: Any) -> Any:
        if Path in self.kinds:
            return self._checked_item(given)
        # YAML reads on and off as truth values.
        text = ("on" if given else "off") if isinstance(given, bool) else str(given).strip()
        if text.casefold() in self.words:
            return text.casefold()
        if bool in self.kinds and text.casefold() in _TRUTHS:
            return _TRUTHS[text.casefold()]
        if str in self.kinds:
            return text if isinstance(given, str) or self.kinds == [str] else given
        text = re.sub("[\N{MINUS SIGN}\N{EN DASH}]", "-", text)  # As word processors write it.
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
            whole, decimal = text.replace(",", ""), text.replace(",", ".")
            raise InputError(
                f"`{self.name}` is {text}: write {whole} or {decimal}, whichever is meant."
            )
        try:
            if float in self.kinds:
                return float(text.replace(",", "."))
            if int in self.kinds:  # A spreadsheet may save 3 as 3.0.
                return int(re.sub(r"[.,]0+$", "", text))
        except ValueError:
            pass
        self._refuse(given)

    def _refuse(self, value: Any) -> NoReturn:
        wanted = [f"{_KINDS[kind]} {self._range or ''}".strip() for kind in self.kinds]
        if self.words:
            wanted.append("one of " * (len(self.words) > 1) + ", ".join(self.words))
        subject = f"Each of `{self.name}`" if self.many else f"`{self.name}`"
        raise InputError(f"{subject} must be {', or '.join(wanted)}, not {value!r}.")


class Schema:
    """The base of a frozen dataclass that checks its fields."""

    def __new__(cls, **given: Any) -> Self:
        check_keywords(given, cls)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        schema: type = type(self)
        for name, field in fields_of(schema).items():
            object.__setattr__(self, name, field.checked(getattr(self, name)))


@cache
def fields_of(schema: type) -> dict[str, Field]:
    hints = get_type_hints(schema, include_extras=True)
    return {name: Field(name, hint) for name, hint in hints.items()}


def check_keywords(given: Iterable[str], schema: type, *callers: Callable[..., Any]) -> None:
    """Refuse a name that is no field. The hint may also be a parameter of one of `callers`."""
    if unknown := [name for name in given if name not in fields_of(schema)]:
        others = (name for each in callers for name in inspect.signature(each).parameters)
        near = get_close_matches(unknown[0].lower(), [*fields_of(schema), *others], 1)
        hint = (
            f"Did you mean `{near[0]}`?" if near else f"There are {', '.join(fields_of(schema))}."
        )
        raise InputError(f"There is no setting `{unknown[0]}`. {hint}")


def check_number(name: str, value: object, *, positive: bool = False) -> None:
    """For an argument that is no field of a schema."""
    _field(name, Positive if positive else Weight).checked(value)


def check_count(name: str, value: object, lowest: int = 1) -> None:
    _field(name, Annotated[int, Range(lowest)]).checked(value)


_field = cache(Field)


def _parts(hint: Any) -> Iterator[Any]:
    """The types, words and ranges in a hint."""
    if get_origin(hint) is tuple or not get_args(hint):
        yield get_origin(hint) or hint
    for argument in get_args(hint):
        yield from [argument] if get_origin(hint) is Literal else _parts(argument)


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _items(text: str) -> list[str]:
    """`4,3,2`, `4, 3, 2` or `2 0,5 0,5`: where spaces part the items, commas are decimal."""
    items = re.split(r",?\s+|;\s*", text.strip("[]() "))
    return items[0].split(",") if len(items) == 1 else [i.replace(",", ".") for i in items]


def _names(text: str) -> list[str]:
    """`B4 B3 B2`, or `red, near infrared`: spaces part the names only where no mark does."""
    text = text.strip("[]() ")
    return re.split(r"\s*[,;]\s*" if re.search("[,;]", text) else r"\s+", text)

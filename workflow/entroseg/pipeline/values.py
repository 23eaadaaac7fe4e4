"""Settings, inputs and extras from what people type into a config or a sheet's cells."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter, ValidationError

from entroseg.errors import InputError
from entroseg.pipeline.section import refuse_unknown


@cache
def hints_of(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def typed(kind: type, given: Mapping[str, Any], folder: Path = Path()) -> dict[str, Any]:
    """Some of a dataclass's fields, each in its own type. Paths start from `folder`."""
    refuse_unknown(given, hints_of(kind))
    return {key: _typed(key, hints_of(kind)[key], value, folder) for key, value in given.items()}


def located(path: str | Path, folder: Path) -> Path:
    """An absolute path. One that was typed on Windows has backslashes."""
    for spelling in (str(path), str(path).replace("\\", "/")):
        found = (folder / Path(spelling).expanduser()).absolute()
        if found.exists():
            break
    return found


def located_all(given: Any, folder: Path) -> list[Path]:
    """A list of paths, one path, or none."""
    paths = given if isinstance(given, list) else [] if given is None else [given]
    return [located(str(path), folder) for path in paths]


def _typed(key: str, hint: Any, value: Any, folder: Path) -> Any:
    choices = (hint, *get_args(hint))
    kinds = {get_origin(choice) or choice for choice in choices}
    spelt = value
    if isinstance(value, bool) and bool not in kinds:  # YAML reads on and off as truth values.
        value = "on" if value else "off"
    if Path in kinds and isinstance(value, str | Path):
        return located(value, folder)
    if isinstance(value, str):
        value = value.strip()
        if type(None) in kinds and value.casefold() in ("auto", "none", "null"):
            value = None
        elif tuple in kinds:
            value = _names(value) if key == "bands" else _items(value.casefold())
        elif Literal in kinds:
            value = value.casefold()
        elif float in kinds:
            value = _with_decimal_point(key, value)
    elif tuple in kinds and isinstance(value, int | float):
        value = [value]
    try:
        return _adapter(hint).validate_python(value)
    except ValidationError as error:
        wanted = ", or ".join(dict.fromkeys(_wanted(fault["msg"]) for fault in error.errors()))
        raise InputError(f"`{key}` must be {wanted}, not {spelt!r}.") from None


@cache
def _adapter(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(hint)


def _wanted(message: str) -> str:
    return re.sub(r"^Input should be |valid |, (unable|got) .*", "", message)


def _items(text: str) -> list[str]:
    """`4,3,2`, `4, 3, 2` or `2 0,5 0,5`: where spaces part the items, commas are decimal."""
    items = re.split(r",?\s+|;\s*", text.strip("[]() "))
    return items[0].split(",") if len(items) == 1 else [i.replace(",", ".") for i in items]


def _names(text: str) -> list[str]:
    """`B4 B3 B2`, or `red, near infrared`: spaces part the names only where no mark does."""
    text = text.strip("[]() ")
    return re.split(r"\s*[,;]\s*" if re.search("[,;]", text) else r"\s+", text)


def _with_decimal_point(key: str, text: str) -> str:
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        whole, decimal = text.replace(",", ""), text.replace(",", ".")
        raise InputError(f"`{key}` is {text}: write {whole} or {decimal}, whichever is meant.")
    return text.replace(",", ".")

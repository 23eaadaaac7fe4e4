"""Settings, inputs and extras from what people type into a config or a sheet's cells."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from entroseg.pipeline.section import refuse_unknown
from entroseg.schema import fields_of


def typed(schema: type, given: Mapping[str, Any], folder: Path = Path()) -> dict[str, Any]:
    """Some of a schema's fields, each in its own type. Paths start from `folder`."""
    fields = fields_of(schema)
    refuse_unknown(given, fields)
    return {
        key: fields[key].parsed(value, lambda path: located(path, folder))
        for key, value in given.items()
    }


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

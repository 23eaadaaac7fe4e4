"""The base of every part of the config."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from entroseg.errors import InputError


class Section(BaseModel):
    """Frozen settings that refuse unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            refuse_unknown(given, cls.model_fields)
        return given


def refuse_unknown(keys: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for key in keys:
        if key not in known:
            close = get_close_matches(str(key), known, n=1)
            hint = f"Did you mean `{close[0]}`?" if close else f"Choose from {', '.join(known)}."
            raise InputError(f"There is no setting `{key}`. {hint}")


def plain_key(key: object) -> str:
    """`Tile size`, `tile-size` and `TILE_SIZE` are one key."""
    return "_".join(str(key).casefold().replace("-", " ").split())


def explain(error: ValidationError) -> str:
    """The first fault, with the place of its key."""
    first = error.errors()[0]
    key = ".".join(str(part) for part in first["loc"])
    if first["type"] == "value_error":
        return f"{f'under `{key}`' if key else 'at the top'}: {first['ctx']['error']}"
    return f"`{key}` is {repr(first['input'])[:80]}. {first['msg']}."

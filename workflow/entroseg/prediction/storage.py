"""Saved models: versioned JSON that holds numbers and words alone, checked in full on reading."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.compiled.threads import map_threads
from entroseg.errors import InputError
from entroseg.prediction.corrected import Corrected
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.migrations import MIGRATIONS
from entroseg.prediction.searched import Searched
from entroseg.prediction.supervised import Supervised

FORMAT = "entroseg-model"
VERSION = len(MIGRATIONS) + 1
PREDICTORS = {"searched": Searched, "supervised": Supervised, "corrected": Corrected}

# The key of a field in the file, where it is not the field's name.
_KEYS = {
    "least_spans": "grains",
    "mixtures": "appearances",
    "pixel_classifier": "evidence",
    "second_differences": "grain",
    "training_range": "profile",
}
# The largest real model, a tree of 64 classes with histograms, takes under 30 MB.
_MOST_BYTES = 64 << 20


def to_json(model: Fitted) -> str:
    return json.dumps({"format": FORMAT, "version": VERSION} | _plain(model), default=_plain) + "\n"


def read_model(path: Path) -> Fitted:
    from pydantic import ValidationError

    try:
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError(f"it is larger than {_MOST_BYTES >> 20} MiB")
        model = _built(Fitted, _migrated(json.loads(path.read_bytes())))
        if fault := next(model.faults(), None):
            raise ValueError(fault)
        return model
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:]))
        raise InputError(f"{path}: the model is damaged. {place} {first['msg']}.") from error
    except KeyError as error:
        raise InputError(f"{path}: the model is damaged. It lacks {error}.") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as a model: {error}") from error


def _plain(part: Any) -> Any:
    if is_dataclass(part):
        tag = [("type", name) for name, kind in PREDICTORS.items() if type(part) is kind]
        return dict(tag) | {_KEYS.get(f.name, f.name): getattr(part, f.name) for f in fields(part)}
    if isinstance(part, Mapping):  # The cuts of a class tree, most of which are yet to be fitted.
        return dict(zip(part, map_threads(part.get, part), strict=True))
    return np.asarray(part).tolist()


def _migrated(record: Any) -> dict[str, Any]:
    if not isinstance(record, dict) or record.pop("format", None) != FORMAT:
        raise ValueError("entroseg did not save it")
    version = record.pop("version", None)
    if version not in range(1, VERSION + 1):
        raise ValueError(f"its version is {version}, and this entroseg reads {VERSION}. Upgrade.")
    for migrate in MIGRATIONS[version - 1 :]:
        record = migrate(record)
    return record


def _built(kind: type, record: dict[str, Any]) -> Any:
    """The predictors among its parts are built first, each as its `type` says."""
    for key, part in record.items():
        if isinstance(part, dict) and part.get("type") in PREDICTORS:
            record[key] = _built(PREDICTORS[part.pop("type")], part)
    return _reader(kind).validate_python([record])[0]


@cache
def _reader(kind: Any) -> Any:
    """Of a list, because pydantic takes no config for a bare dataclass."""
    from pydantic import ConfigDict, TypeAdapter

    config = ConfigDict(
        allow_inf_nan=False,
        extra="forbid",
        arbitrary_types_allowed=True,
        alias_generator=lambda name: _KEYS.get(name, name),
    )
    return TypeAdapter(list[kind], config=config)

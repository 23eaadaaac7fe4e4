"""The small JSON files in which a run keeps its state."""

import hashlib
import json
from pathlib import Path
from typing import Any

from entroseg.io.atomic import write_text

STATE = ".entroseg"


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def read_record(path: Path) -> dict[str, Any]:
    """A missing or damaged record is empty, so its work is done again."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def write_record(path: Path, record: dict[str, Any], indent: int | None = None) -> None:
    """A file that already holds the record keeps its date, and so reruns nothing."""
    text = json.dumps(record, indent=indent, default=str) + "\n"
    if not path.is_file() or path.read_bytes() != text.encode():
        write_text(path, text)

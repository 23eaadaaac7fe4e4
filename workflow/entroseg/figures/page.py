"""HTML pages that hold their own pictures, and so need no other file."""

import base64
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import DictLoader, Environment, StrictUndefined
from PIL import Image

from entroseg import __version__


def render_page(templates: list[Path], **names: Any) -> str:
    """Fill the `page.html` among `templates`. All of them see the `names`, and escape them."""
    environment = Environment(
        loader=DictLoader({path.name: path.read_text("utf-8") for path in templates}),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=_number, rows=_rows)
    environment.globals.update(names, version=__version__)
    return environment.get_template("page.html").render()


def embedded(content: bytes) -> dict[str, Any]:
    """A picture as a data address, with its size so that the page does not jump as it loads."""
    with Image.open(BytesIO(content)) as picture:
        address = (
            f"data:{picture.get_format_mimetype()};base64,{base64.b64encode(content).decode()}"
        )
        return {"address": address, "width": picture.width, "height": picture.height}


def _number(value: float, form: str = ".2f") -> str:
    return "" if pd.isna(value) else format(value, form)


def _rows(table: pd.DataFrame, **wanted: Any) -> list[Mapping[str, Any]]:
    """The rows whose columns have the `wanted` values."""
    rows = table.to_dict("records")
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]

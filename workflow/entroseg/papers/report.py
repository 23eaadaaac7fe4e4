"""report.html: the claims, tables and figures on one page that needs no other file."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import DictLoader, Environment, StrictUndefined
from PIL import Image

from entroseg import __version__
from entroseg.io.atomic import write_text
from entroseg.papers import verdict
from entroseg.papers.catalogue import files_of, read_downloads, read_entries
from entroseg.papers.files import key_of, read_tables
from entroseg.papers.zhao import names
from entroseg.papers.zhao.score import LEAST_ACCURACY
from entroseg.pipeline.papers_config import PapersConfig


def write_report(
    *,
    claims: Path,
    tables: list[Path],
    figures: list[Path],
    published: list[Path],
    catalogues: list[Path],
    downloads: Path,
    templates: list[Path],
    edition: str,
    config: PapersConfig,
    page: Path,
) -> None:
    scenes = {path.stem: read_entries(path, edition) for path in catalogues}
    used = {file for entries in scenes.values() for file in files_of(entries)}
    credits: dict[tuple[str, str], list[str]] = {}
    for file, download in read_downloads(downloads).items():
        if file in used:
            credits.setdefault((download.credit, download.licence), []).append(file)

    environment = Environment(
        loader=DictLoader({path.name: path.read_text("utf-8") for path in templates}),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=_number, span=verdict.span, rows=_rows)
    environment.globals.update(
        real=edition == "real",
        config=config,
        claims=pd.read_csv(claims, dtype=str),
        tables=read_tables([*tables, *published]),
        pictures={key_of(path): _embedded(path) for path in figures if path.suffix == ".png"},
        scenes=scenes,
        credits=credits,
        names=names,
        judging=verdict,
        least_accuracy=LEAST_ACCURACY,
        version=__version__,
    )
    write_text(page, environment.get_template("page.html").render())


def _embedded(path: Path) -> dict[str, Any]:
    """A PNG as a data address, with its size so that the page does not jump as it loads."""
    with Image.open(path) as picture:
        width, height = picture.size
    return {
        "address": "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode(),
        "width": width,
        "height": height,
    }


def _number(value: float, form: str = ".2f") -> str:
    return "" if pd.isna(value) else format(value, form)


def _rows(table: pd.DataFrame, **wanted: Any) -> list[Mapping[str, Any]]:
    """The rows whose columns have the `wanted` values."""
    rows = table.to_dict("records")
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]

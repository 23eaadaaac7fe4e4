"""The report's pictures of each sample. Its job draws them, so that the report is quick."""

import base64
import json
from pathlib import Path
from typing import Any

from PIL import Image

from entroseg.figures.overview import Overview
from entroseg.figures.thumbnails import Preview, write_thumbnails
from entroseg.pipeline.records import STATE

SMALL_BATCH = 100
"""Past so many samples, the sliders offer fewer counts, and the page links to their pictures."""


def preview_of(folder: Path, id: str) -> Preview:
    home = folder / STATE / "thumbnails"
    return Preview(home / "tree" / f"{id}.png", (home / f"{id}.jpg", home / f"{id}.png"))


def thumbnails_of(folder: Path, id: str) -> tuple[Path, Path]:
    """They are drawn again if they have been deleted."""
    paths = preview_of(folder, id).thumbnails
    if not all(path.exists() for path in paths):
        write_thumbnails(Overview.read(folder / "samples" / id / "overview.png"), *paths)
    return paths


def tree_of(folder: Path, id: str, *, embedded: bool) -> dict[str, Any] | None:
    """The preview of the class tree: its counts, and the addresses of its two pictures."""
    if not (path := preview_of(folder, id).tree).exists():
        return None
    with Image.open(path) as picture:
        facts = json.loads(picture.info["tree"])
    if "shares" not in facts:  # An earlier release drew it.
        return None
    facts["counts"] = sorted([facts["chosen"], *map(int, facts["shares"])])
    files = {"labels": path, "image": path.with_suffix(".jpg")}
    return facts | {
        key: data_address(file) if embedded else file.relative_to(folder).as_posix()
        for key, file in files.items()
    }


def planes_in(folder: Path, id: str) -> list[str]:
    """The names of a scan's three planes."""
    return Overview.read(folder / "samples" / id / "overview.png").sides


def data_address(path: Path) -> str:
    kind = "jpeg" if path.suffix == ".jpg" else "png"
    return f"data:image/{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"

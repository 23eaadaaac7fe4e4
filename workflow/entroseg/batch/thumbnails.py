"""The report's pictures of each sample. Its job draws them, so that the report is quick."""

import base64
import json
from pathlib import Path
from typing import Any

from PIL import Image

from entroseg.figures.overview import panels_of
from entroseg.io.atomic import atomic_file
from entroseg.pipeline.records import STATE

SMALL_BATCH = 100
"""Past so many samples, the sliders offer fewer counts, and the page links to their pictures."""

_PLANE, _THREE_PLANES = (256, 256), (520, 200)
_GAP = 6


def tree_path(folder: Path, id: str) -> Path:
    return folder / STATE / "thumbnails" / "tree" / f"{id}.png"


def thumbnails_of(folder: Path, id: str, *, anew: bool = False) -> list[Path]:
    """The image as a JPEG and its labels as a PNG. A volume's three planes stand in a row."""
    paths = [folder / STATE / "thumbnails" / f"{id}{suffix}" for suffix in (".jpg", ".png")]
    if anew or not all(path.exists() for path in paths):
        planes = panels_of(folder / "samples" / id / "overview.png")
        image, labels = (_in_a_row([panels[at] for panels in planes]) for at in (0, 2))
        size = _THREE_PLANES if len(planes) > 1 else _PLANE
        image.thumbnail(size)
        labels = labels.resize(image.size, Image.Resampling.NEAREST)
        with atomic_file(paths[0]) as draft:
            image.save(draft, quality=70, optimize=True)
        with atomic_file(paths[1]) as draft:
            labels.quantize(method=Image.Quantize.FASTOCTREE).save(draft)
    return paths


def tree_of(folder: Path, id: str, *, embedded: bool) -> dict[str, Any] | None:
    """The preview of the class tree: its counts, and the addresses of its two pictures."""
    if not (path := tree_path(folder, id)).exists():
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
    with Image.open(folder / "samples" / id / "overview.png") as overview:
        return list(json.loads(overview.info.get("planes", "[]")))


def data_address(path: Path) -> str:
    kind = "jpeg" if path.suffix == ".jpg" else "png"
    return f"data:image/{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"


def _in_a_row(panels: list[Image.Image]) -> Image.Image:
    width, height = sum(p.width + _GAP for p in panels) - _GAP, max(p.height for p in panels)
    row, left = Image.new("RGB", (width, height), "white"), 0
    for panel in panels:
        row.paste(panel, (left, (height - panel.height) // 2))
        left += panel.width + _GAP
    return row

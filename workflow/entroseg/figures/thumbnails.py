"""The small pictures of a sample in a batch's report."""

from pathlib import Path
from typing import NamedTuple

from PIL import Image

from entroseg.figures.overview import Overview
from entroseg.io.atomic import atomic_file

_PLANE, _THREE_PLANES, _GAP = (256, 256), (520, 200), 6


class Preview(NamedTuple):
    """Where a batch's report wants its pictures of a sample."""

    tree: Path
    thumbnails: tuple[Path, Path]
    brief: bool = False
    """Whether the tree shows only the nearest counts, however small the image."""


def write_thumbnails(overview: Overview, image_path: Path, labels_path: Path) -> None:
    """The image as a JPEG and its labels as a PNG. A volume's three planes stand in a row."""
    image, labels = (_in_a_row(overview.panels(which)) for which in (0, 2))
    image = image.convert("RGB")
    image.thumbnail(_THREE_PLANES if overview.boxes[1:] else _PLANE)
    labels = labels.resize(image.size, Image.Resampling.NEAREST)
    if labels.mode != "P":
        labels = labels.quantize(method=Image.Quantize.FASTOCTREE)
    with atomic_file(image_path) as draft:
        image.save(draft, quality=70, optimize=True)
    with atomic_file(labels_path) as draft:
        used = [index for index, count in enumerate(labels.histogram()) if count]
        labels.remap_palette(used).save(draft)


def _in_a_row(panels: list[Image.Image]) -> Image.Image:
    if len(panels) == 1:
        return panels[0]
    width, height = sum(p.width + _GAP for p in panels) - _GAP, max(p.height for p in panels)
    row, left = Image.new("RGB", (width, height), "white"), 0
    for panel in panels:
        row.paste(panel, (left, (height - panel.height) // 2))
        left += panel.width + _GAP
    return row

"""The report's picture of each sample. The samples' jobs draw them, so that the report is quick."""

from pathlib import Path

from entroseg.figures.overview import outlines_of
from entroseg.io.atomic import atomic_file
from entroseg.pipeline.records import STATE

_SIZE = (256, 256)


def thumbnail_of(folder: Path, id: str, *, anew: bool = False) -> bytes:
    """A JPEG of the classes' outlines on the image."""
    path = folder / STATE / "thumbnails" / f"{id}.jpg"
    if anew or not path.exists():
        picture = outlines_of(folder / "samples" / id / "overview.png").convert("RGB")
        picture.thumbnail(_SIZE)
        with atomic_file(path) as draft:
            picture.save(draft, quality=70, optimize=True)
    return path.read_bytes()

"""Label maps and float maps, in the format that suits their image and with its geometry."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from entroseg.classes.table import ClassTable
from entroseg.io.image_file import ImageFile
from entroseg.source import Source


class Maps(NamedTuple):
    """The one-band sources of one file. Only labels have `classes`."""

    planes: Sequence[Source]
    classes: ClassTable | None = None
    names: Sequence[str] | None = None
    dtype: str = "<f4"
    numbered: bool = False
    """Whether the values name things that have no class table, such as regions. 0 is none."""


def map_name(name: str, like: ImageFile, fits_png: bool = False) -> str:
    """The file for a map. PNG holds `labels`, and others whose values fit in 16 bits."""
    if like.geometry.kind in ("medical", "zarr"):
        return name + (".nii.gz" if like.geometry.kind == "medical" else ".ome.zarr")
    is_plain = like.geometry.kind == "picture" and len(like.shape) == 2 and like.spacing is None
    return name + (".png" if is_plain and (fits_png or name == "labels") else ".tif")


def write_maps(path: Path, maps: Maps, like: ImageFile) -> None:
    """In the format of the path's suffix, a slab at a time. Each library is loaded on demand."""
    name = {".png": "picture", ".zarr": "zarr", ".gz": "nifti"}.get(path.suffix.lower(), "tiff")
    maps = maps._replace(dtype="u1") if maps.classes else maps
    import_module(f"entroseg.io.formats.{name}.writer").write(path, maps, like)

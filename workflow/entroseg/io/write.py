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


def map_name(name: str, like: ImageFile) -> str:
    """The file for the map `labels`, or for a map of floats, which PNG cannot hold."""
    if like.geometry.kind in ("medical", "zarr"):
        return name + (".nii.gz" if like.geometry.kind == "medical" else ".ome.zarr")
    fits_png = like.geometry.kind == "picture" and len(like.shape) == 2 and like.spacing is None
    return name + (".png" if fits_png and name == "labels" else ".tif")


def write_maps(path: Path, maps: Maps, like: ImageFile) -> None:
    """In the format of the path's suffix, a slab at a time. Each library is loaded on demand."""
    name = {".png": "picture", ".zarr": "zarr", ".gz": "nifti"}.get(path.suffix.lower(), "tiff")
    maps = maps._replace(dtype="u1") if maps.classes else maps
    import_module(f"entroseg.io.formats.{name}.writer").write(path, maps, like)

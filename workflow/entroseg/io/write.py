"""Label maps and float maps, in the format that suits their image and with its geometry."""

from collections.abc import Sequence
from pathlib import Path

from entroseg.io.formats import nifti, picture, tiff, zarr
from entroseg.io.image_file import ImageFile
from entroseg.legend import Legend
from entroseg.settings import MAX_CLASSES
from entroseg.source import Source

_WRITERS = {".png": picture, ".tif": tiff, ".nii.gz": nifti, ".ome.zarr": zarr}


def map_name(name: str, like: ImageFile) -> str:
    """The file for the map `labels`, or for a map of floats, which PNG cannot hold."""
    if like.geometry.kind in ("medical", "zarr"):
        return name + (".nii.gz" if like.geometry.kind == "medical" else ".ome.zarr")
    fits_png = like.geometry.kind == "picture" and len(like.shape) == 2 and like.spacing is None
    return name + (".png" if fits_png and name == "labels" else ".tif")


def write_map(
    folder: Path, name: str, maps: Sequence[Source], like: ImageFile, legend: Legend | None = None
) -> None:
    """Write one-band sources as one file, reading them a slab at a time."""
    legend = (legend or Legend.of(range(1, MAX_CLASSES + 1))) if name == "labels" else None
    file = map_name(name, like)
    _WRITERS[file.removeprefix(name)].write(folder / file, maps, like, legend)

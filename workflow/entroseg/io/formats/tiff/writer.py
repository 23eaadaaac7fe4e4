"""Maps as TIFF, strip by strip: GeoTIFF for an image on a map, else with ImageJ's calibration.

GDAL encodes the geometry, but tifffile writes the file: GDAL can pass over a full disk in silence.
"""

import io
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import imagecodecs
import numpy as np
import tifffile

from entroseg.classes.table import ClassTable
from entroseg.compiled.threads import each_tile
from entroseg.io.assembly.views import Thinned
from entroseg.io.formats.tiff.tags import GDAL_METADATA_TAG, GEOMETRY_TAGS, NODATA_TAG
from entroseg.io.image_file import ImageFile
from entroseg.io.stored import SIGNATURE
from entroseg.io.write import Maps
from entroseg.source import Source, Window

_STRIP_BYTES = 256 << 10
_STRIPS_AT_ONCE = 16
_OF_LABELS, _OF_FLOATS = (imagecodecs.zlibng_encode, 2), (imagecodecs.deflate_encode, 1)
_CLASSIC_BYTES = 2**32 - 2**26
_LARGE_EDGE, _SCREEN_EDGE, _OVERVIEW_ROWS = 2048, 1024, 16


def write(path: Path, given: Maps, like: ImageFile) -> None:
    """Several maps are bands for GDAL and channels for ImageJ."""
    maps, legend, names, stored = *given[:3], np.dtype(given.dtype)
    labels, itemsize = legend is not None or given.numbered, stored.itemsize
    *depth, height, width = like.shape
    rows = min(max(1, _STRIP_BYTES // (width * itemsize)), height)
    big = len(maps) * math.prod(like.shape) * itemsize * (1.4 if labels else 1) > _CLASSIC_BYTES
    shape = (*depth, *[len(maps)] * (len(maps) > 1), height, width)
    tags: list[Any] = [(NODATA_TAG, "s", 0, "0" if labels else "nan", True)]
    tags *= labels or stored.kind == "f"
    options: dict[str, Any] = {"metadata": None, "photometric": "minisblack"}
    imagej = False
    if like.geometry.on_map:
        tags += _geometry_tags(path, like, legend)
        if len(shape) > 2:
            shape = (math.prod(shape[:-2]), height, width)
            options["planarconfig"] = "separate"
    elif len(shape) > 2 or like.spacing:
        imagej = not big and stored != "<u4"  # ImageJ has no such type.
        options |= _calibration(like, "Z" * len(depth) + "C" * (len(maps) > 1) + "YX")
    elif like.geometry.dpi:
        options |= {"resolution": like.geometry.dpi, "resolutionunit": "inch"}
    if names and imagej:
        options["metadata"]["Labels"] = list(names) * math.prod(depth)
    elif names and not depth:
        item = '<Item name="DESCRIPTION" sample="{}" role="description">{}</Item>'
        items = "".join(item.format(at, escape(escape(name))) for at, name in enumerate(names))
        tags.append(
            (GDAL_METADATA_TAG, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>".encode(), True)
        )
    if legend and "planarconfig" not in options:
        options |= {"photometric": "palette", "colormap": legend.palette.T.astype("u2") * 257}
    with tifffile.TiffWriter(path, bigtiff=big, imagej=imagej, byteorder="<") as file:
        file.write(
            _strips(maps, rows, rows * _STRIPS_AT_ONCE),
            shape=shape,
            dtype=stored,
            rowsperstrip=rows,
            compression="zlib",
            software=SIGNATURE if labels else f"{SIGNATURE} image",
            extratags=tags,
            **options,
        )
        for step in _overview_steps(shape) if labels and not imagej else ():
            thinned = Thinned(maps[0], tuple(-(-length // step) for length in shape))
            file.write(
                _strips([thinned], _OVERVIEW_ROWS, rows * _STRIPS_AT_ONCE // step),
                shape=thinned.shape,
                dtype=stored,
                rowsperstrip=_OVERVIEW_ROWS,
                compression="zlib",
                software=False,
                subfiletype=1,
                **options,
            )


def _overview_steps(shape: tuple[int, ...]) -> list[int]:
    """Halvings of a large plane, until a screen holds it."""
    if len(shape) > 2 or max(shape) <= _LARGE_EDGE:
        return []
    return [2**level for level in range(1, math.ceil(math.log2(max(shape) / _SCREEN_EDGE)) + 1)]


def _strips(maps: Sequence[Source], rows: int, slab_rows: int) -> Iterator[bytes]:
    """Threads read and compress slabs of whole strips, while the caller writes earlier ones."""
    *depth, height, width = maps[0].shape
    step = max(slab_rows // rows, 1) * rows
    slabs = [
        (source, (*level, slice(top, min(top + step, height)), slice(0, width)))
        for level in ([(slice(z, z + 1),) for z in range(depth[0])] if depth else [()])
        for source in maps
        for top in range(0, height, step)
    ]

    def compressed(slab: tuple[Source, Window]) -> list[bytes]:
        values: Any = slab[0].read(slab[1])[0].reshape(-1, width)
        strips = (values[at : at + rows] for at in range(0, len(values), rows))
        # zlib-ng is the faster on long runs, which labels have.
        encode, level = _OF_LABELS if values.itemsize == 1 else _OF_FLOATS
        return [bytes(encode(strip, level=level)) for strip in strips]

    for strips in each_tile(compressed, slabs, "Writing"):
        yield from strips


def _geometry_tags(path: Path, like: ImageFile, legend: ClassTable | None) -> list[Any]:
    from entroseg.io.formats.gdal.geotags import encode_geometry, with_names

    geotiff, sidecar = encode_geometry(like.geometry)
    if legend and any(legend.names.values()):
        sidecar = with_names(sidecar, legend.names)
    if sidecar:
        path.with_name(path.name + ".aux.xml").write_bytes(sidecar)
    with tifffile.TiffFile(io.BytesIO(geotiff)) as example:
        tags = example.pages.first.tags
        return [tags[code].astuple() for code in GEOMETRY_TAGS if code in tags]


def _calibration(like: ImageFile, axes: str) -> dict[str, Any]:
    metadata: dict[str, Any] = {"axes": axes}
    if like.spacing is None:
        return {"metadata": metadata}
    metadata["unit"] = "".join(
        letter if letter.isascii() else f"\\u{ord(letter):04X}" for letter in like.unit or "pixel"
    )
    if len(like.spacing) == 3:
        metadata["spacing"] = like.spacing[0]
    resolution = (1 / like.spacing[-1], 1 / like.spacing[-2])
    return {"metadata": metadata, "resolution": resolution, "resolutionunit": "none"}

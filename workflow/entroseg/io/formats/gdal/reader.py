"""Rasters through rasterio. GDAL says which pixels are missing and where the image lies."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import RasterioIOError

from entroseg.errors import InputError
from entroseg.io.choice import Choice
from entroseg.io.formats.alpha import check_fourth_band
from entroseg.io.formats.gdal.offline import checked_name, opened
from entroseg.io.geometry import Geometry
from entroseg.io.ground import measure_on_map
from entroseg.io.stored import SIGNATURE, Stored, check_length
from entroseg.source import Window

_NAMES = {"GTiff": "GeoTIFF", "JP2OpenJPEG": "JPEG 2000"}
_PICTURES = ("PNG", "JPEG", "GIF", "BIGGIF", "WEBP", "BMP")
# These decode from their start, whichever rows are asked for.
_SEQUENTIAL = (*_PICTURES, "AAIGrid", "GRASSASCIIGrid", "GRIB", "GSAG", "XYZ")
_VRT_BLOCK_BYTES = 32 << 20


def read_header(path: Path, choice: Choice) -> Stored:
    name = checked_name(path)
    try:
        with opened(name) as dataset:
            tags, driver = dataset.tags(ns="SUBDATASETS"), dataset.driver
    except RasterioIOError as error:
        if "recognized as" not in str(error):
            raise
        raise InputError(
            "this is no image in a known format: a picture, TIFF, DICOM, NIfTI, Zarr, .npy, or a "
            "local raster of GDAL's. It may be damaged or truncated."
        ) from None
    inside = [tags[f"SUBDATASET_{n}_NAME"] for n in range(1, len(tags) // 2 + 1)]
    titles = [each.rpartition(name)[2].strip('":/') or each.partition(name)[0] for each in inside]
    scene = choice.pick(titles, "variable" if driver == "HDF5" else "scene")
    stored = describe(inside[scene.index] if inside else name)
    if stored.format == "HDF5Image" and not stored.geometry.on_map and stored.shape[0] > 1:
        # GDAL takes the first axis for bands, but a bare array does not say so.
        stored.axes, stored.doubt = "?YX", "The file does not name its axes"
        if stored.shape[2] <= 4:
            stored.axes, stored.doubt = "???", None
    stored.scene = scene
    return check_fourth_band(stored)


def describe(name: str, block: tuple[int, ...] | None = None) -> Stored:
    """`block` is a TIFF's true strip or tile: GDAL reports a single large strip as rows."""
    with opened(name) as dataset:
        if not dataset.count:
            raise InputError("it holds no raster.")
        types = {each.replace("complex_int16", "complex64") for each in dataset.dtypes}
        dtype, roles = np.result_type(*types), dataset.colorinterp
        structure = dataset.tags(ns="IMAGE_STRUCTURE")
        masked = [_has_mask(flags) for flags in dataset.mask_flag_enums]

        def read(window: Window) -> np.ndarray:
            bands = list(range(window[0].start + 1, window[0].stop + 1))
            area = rasterio.windows.Window.from_slices(*window[-2:])
            # Closing frees GDAL's cache, which would otherwise grow to 5% of the machine.
            with opened(name, GDAL_GEOREF_SOURCES="PAM,INTERNAL") as file:
                if len(types) == 1:
                    pixels = file.read(bands, window=area)
                else:
                    pixels = np.stack([file.read(band, window=area) for band in bands], dtype=dtype)
                if any(masked[band - 1] for band in bands):
                    pixels = np.ma.MaskedArray(pixels, file.read_masks(bands, window=area) == 0)
            return pixels

        stored = Stored(
            format=_NAMES.get(dataset.driver, dataset.driver),
            axes="CYX",
            shape=(dataset.count, *dataset.shape),
            dtype=dtype,
            read=read,
            block=_block(dataset, dtype, block),
            geometry=_geometry(dataset),
            alphas=tuple(at for at, role in enumerate(roles) if role == ColorInterp.alpha),
            has_mask=any(masked),
            lossy="JPEG" in (dataset.driver, structure.get("COMPRESSION", "")[-4:]),
            ours=dataset.tags().get("TIFFTAG_SOFTWARE") == SIGNATURE,
        )
        if any(dataset.descriptions):
            stored.band_names = tuple(_band_name(text) for text in dataset.descriptions)
        if any(slope != 1 for slope in dataset.scales) or any(dataset.offsets):
            stored.rescale = np.array(dataset.scales), np.array(dataset.offsets)
        if structure.get("MINISWHITE") == "YES" and dtype.kind == "u":
            bits = dataset.tags(1, ns="IMAGE_STRUCTURE").get("NBITS", 8 * dtype.itemsize)
            stored.white = 2 ** int(bits) - 1
        elif roles[0] == ColorInterp.palette and dataset.count == 1 and dtype == np.uint8:
            stored.palette = np.array(list(dataset.colormap(1).values()), np.uint8)
        if dataset.driver == "ENVI":
            _check_envi(dataset, stored)
    measure_on_map(stored)
    return stored


def with_sidecars(own: Stored, name: str, block: tuple[int, ...] | None = None) -> Stored:
    """GDAL's reading of one picture or page, if it knows more than the format's own library."""
    theirs = describe(name, block)
    if theirs.geometry.on_map:
        return theirs
    if not (theirs.has_mask or theirs.rescale or theirs.band_names):
        return own
    kept = ("format", "geometry", "spacing", "unit", "ours")
    theirs = replace(theirs, **{field: getattr(own, field) for field in kept})
    if own.palette is None:  # It may be a look-up table for the screen.
        theirs.palette, theirs.white, theirs.rescale = (
            None,
            own.white,
            theirs.rescale or own.rescale,
        )
    return theirs


def _has_mask(flags: list[MaskFlags]) -> bool:
    """An alpha band is read as a band, since it may turn out to be data."""
    return MaskFlags.all_valid not in flags and MaskFlags.alpha not in flags


def _block(dataset: Any, dtype: np.dtype, known: tuple[int, ...] | None) -> tuple[int, ...]:
    """Even uncompressed pixels are cached: GDAL reads a window ten times slower."""
    together = (
        dataset.count if dataset.tags(ns="IMAGE_STRUCTURE").get("INTERLEAVE") != "BAND" else 1
    )
    rows, columns = known if known and dataset.compression else dataset.block_shapes[0]
    if dataset.driver in _SEQUENTIAL:
        rows, columns = dataset.shape
    elif dataset.driver == "VRT":  # Wide and tall, since its sources may have strips or tiles.
        together, rows, columns = min(together, 4), 1024, 16384
        while rows > 64 and together * rows * dataset.width * dtype.itemsize > _VRT_BLOCK_BYTES:
            rows //= 2
    if dataset.driver in ("netCDF", "HDF5Image", "GRIB"):
        together = 1
    return (together, min(rows, dataset.height), min(columns, dataset.width))


def _band_name(description: str | None) -> str:
    """ENVI and Sentinel-2 add the wavelength. `Band 3` says no more than the number does."""
    name = re.sub(r" \([\d.]+ \w+\)$|, central wavelength.*", "", description or "").strip()
    return "" if re.fullmatch(r"(band|layer)?[ _]?\d+", name, re.IGNORECASE) else name


def _check_envi(dataset: Any, stored: Stored) -> None:
    """GDAL takes a short file for a sparse one, and fills it with zeros."""
    header = dataset.tags(ns="ENVI")
    if header.get("file_compression", "0") == "0":
        pixels = math.prod(stored.shape) * stored.dtype.itemsize
        check_length(Path(dataset.name), int(header.get("header_offset", 0)) + pixels)


def _geometry(dataset: Any) -> Geometry:
    gcps, gcp_crs = dataset.gcps
    t = dataset.transform
    placed = not t.is_degenerate and (not t.is_identity or (dataset.crs and not gcps))
    return Geometry(
        kind="raster",
        crs=dataset.crs or gcp_crs,
        transform=t if placed else None,
        gcps=gcps,
        rpcs=dataset.rpcs,
        area_or_point=dataset.tags().get("AREA_OR_POINT"),
    )

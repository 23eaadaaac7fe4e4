"""Which images a TIFF holds, through tifffile. What a GIS added to it is left to GDAL."""

import logging
import struct
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from entroseg.errors import InputError
from entroseg.io.choice import Choice, Scene
from entroseg.io.formats.alpha import check_fourth_band
from entroseg.io.formats.gdal import with_sidecars
from entroseg.io.formats.tiff import tags
from entroseg.io.formats.tiff.segments import segment_shape, window_reader
from entroseg.io.geometry import Geometry
from entroseg.io.stored import SIGNATURE, Stored, blamed_on, turn_upright

_DESCRIPTION_TAG, _PALETTE_TAG = 270, 320
_GDAL_TAGS = (tags.GDAL_METADATA_TAG, *tags.GEOMETRY_TAGS)
_VITAL_TAGS = (_DESCRIPTION_TAG, _PALETTE_TAG, tags.NODATA_TAG, *_GDAL_TAGS)
_PREVIEWS = ("Thumbnail", "Label", "Macro", "Overview")
_WITHOUT_AXES = ("generic", "uniform")

# The faults that tifffile only logs are checked and reported here.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_header(path: Path, choice: Choice, *, plain: bool = False) -> Stored:
    """`plain` takes the pages as they come, whatever the metadata says of their arrangement."""
    flags: dict[str, Any] = {"is_shaped": False, "is_ome": False} if plain else {}
    others = ome_files(path) if ".ome." in path.name.lower() and not plain else []
    with tifffile.TiffFile(path, _multifile=bool(others), is_mmstack=False, **flags) as tiff:
        _check_chain(tiff)
        if not plain and _metadata_misleads(tiff, others):
            return read_header(path, choice, plain=True)
        series, scene = _choose(tiff, choice)
        stored = _describe(tiff, series, scene)
        stored.scene = scene
        unnamed = series.kind in _WITHOUT_AXES and "?" in stored.axes
        if unnamed and not choice.stack and series.keyframe.software != "tifffile.py":
            stored.doubt = "The file does not say whether its pages are slices or separate pictures"
        elif odd := [tifffile.TIFF.AXES_NAMES[a] for a in series.axes if a not in "ZYXCTSEQI"]:
            stored.doubt = f"Its {odd[0]} axis is none of depth, time or bands"
        return check_fourth_band(stored)


def ome_files(path: Path) -> list[Path]:
    """The other files of an OME data set that lie beside this one."""
    with blamed_on(path), tifffile.TiffFile(path, _multifile=False) as tiff:
        links = ElementTree.fromstring(tiff.ome_metadata or "<a/>").findall(".//{*}UUID")
    names = {link.get("FileName", "") for link in links} - {path.name}
    return [file for name in sorted(names) if (file := path.parent / name).is_file()]


def _metadata_misleads(tiff: Any, others: list[Path]) -> bool:
    """An array that was saved page by page, or one file that was taken out of an OME data set."""
    every = tiff.series
    if tiff.is_ome and any(each.dataoffset is None and None in list(each) for each in every):
        if others:
            raise InputError("some planes of its OME data set are in none of the files beside it.")
        return True
    return every[0].kind == "shaped" and len(every) > 1 and len(every[0]) == 1


def _choose(tiff: Any, choice: Choice) -> tuple[Any, Scene]:
    """Thumbnails, overviews and masks are no images of their own."""

    def is_image(page: Any) -> bool:
        return not page.is_mask and not page.is_reduced

    every = [each for each in tiff.series if is_image(each.keyframe) and each.name not in _PREVIEWS]
    every = every or tiff.series[:1]
    first = every[0]
    unnamed = first.kind in _WITHOUT_AXES or (first.kind == "shaped" and "Q" in first.axes)
    if unnamed and (len(first) > 1 or len(every) > 1) and not (choice.stack and len(every) == 1):
        on_map = any(code in first.keyframe.tags for code in tags.GEOMETRY_TAGS)
        unequal = len(every) > 1 and first.kind != "shaped"
        if not choice.stack and (on_map or unequal or tags.is_scanned(first.keyframe)):
            pages = sorted((page for each in every for page in each), key=lambda page: page.index)
            scene = choice.pick([""] * len(pages), "page")
            page = pages[scene.index].aspage()
            return tifffile.TiffPageSeries([page], page.shape, page.dtype, page.axes), scene
    scene = choice.pick([each.name for each in every], "scene")
    return every[scene.index], scene


def _describe(tiff: Any, series: Any, scene: Scene) -> Stored:
    page, path = series.keyframe, Path(tiff.filehandle.path)
    read, block = window_reader(series)
    stored = Stored(
        format="OME-TIFF" if tiff.is_ome else "ImageJ TIFF" if tiff.is_imagej else "TIFF",
        axes=_axes(series),
        shape=series.shape,
        dtype=series.dtype,
        read=read,
        block=block,
        geometry=Geometry(kind="raster"),
        ours=page.software == SIGNATURE,
    )
    tags.read_values(stored, tiff, page)
    if tiff.is_ome:
        tags.read_ome(stored, tiff, scene.index)
    else:
        tags.read_resolution(stored, tiff, page)
    one_page, foreign = series.shape == page.shape, tags.has_foreign_colours(page)
    if foreign and not one_page:
        raise InputError(f"it is a stack in {page.photometric.name} colours. Save it as RGB.")
    if (
        foreign
        or any(code in page.tags for code in _GDAL_TAGS)
        or any(each.keyframe.is_mask for each in tiff.series)
        or len(with_sidecars(path)) > 1
    ):
        stored = _ask_gdal(stored, path, page, one_page)
    if tiff.is_imagej or tiff.is_ome or not one_page:
        return stored
    return turn_upright(stored, int(page.tags.valueof("Orientation", 1)))


def _ask_gdal(stored: Stored, path: Path, page: Any, one_page: bool) -> Stored:
    from entroseg.io.formats.gdal import offline, reader

    name = offline.checked_name(path)
    name = f"GTIFF_DIR:{page.index + 1}:{name}" if page.index and one_page else name
    if tags.has_foreign_colours(page):
        return reader.describe(name, segment_shape(page)[2:4])
    if one_page:
        return reader.with_sidecars(stored, name, segment_shape(page)[2:4])
    first = reader.describe(name)  # GDAL sees only the first page of a stack.
    if first.geometry.on_map and "Y" in stored.axes:
        stored.geometry, stored.spacing, stored.unit = first.geometry, first.spacing, first.unit
    return stored


def _check_chain(tiff: Any) -> None:
    """tifffile stops quietly at a page that is missing, and would give a shorter stack."""
    if len(tiff.pages) == 0:
        raise InputError("the file is truncated: it holds no page.")
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    if len(link) < tiff.tiff.offsetsize or struct.unpack(tiff.tiff.offsetformat, link)[0]:
        raise InputError(f"the file is truncated or damaged after page {len(tiff.pages)}.")
    # It also drops a tag whose value lies beyond the end, such as the axes or the map position.
    tiff.filehandle.seek(tiff.pages.first.offset)
    (count,) = struct.unpack(tiff.tiff.tagnoformat, tiff.filehandle.read(tiff.tiff.tagnosize))
    entries = np.frombuffer(tiff.filehandle.read(count * tiff.tiff.tagsize), tiff.byteorder + "u2")
    for code in entries[:: tiff.tiff.tagsize // 2].tolist():
        if code in _VITAL_TAGS and code not in tiff.pages.first.tags:
            raise InputError(f"the file is truncated or damaged: its tag {code} cannot be read.")
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if promised * tiff.pages[0].size > tiff.series[0].size and len(tiff.pages) == 1:
        raise InputError(f"the file is truncated: it lacks some of its {promised} planes.")


def _axes(series: Any) -> str:
    if series.kind == "shaped" and "Q" in series.axes:
        # An array saved without axis names, whose split into pages means nothing.
        return "?" * series.ndim if "S" not in series.axes else _letters(series.axes)
    return _letters(series.axes)


def _letters(axes: str) -> str:
    return "".join("C" if axis in "SE" else axis if axis in "ZYXCT" else "?" for axis in axes)

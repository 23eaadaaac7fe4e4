"""What a TIFF's tags, and its OME or ImageJ description, say of its values and their spacing."""

import re
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, FILETYPE, PHOTOMETRIC, RESUNIT

from entroseg.io.geometry import Geometry
from entroseg.io.stored import Stored

NODATA_TAG, GDAL_METADATA_TAG = 42113, 42112
GEOMETRY_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_STRAIGHT_LINE = 0
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_INKS = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.SEPARATED)
_FAXES = (2, 3, 4)  # CCITT's compressions, which tifffile has renamed.
_PRINT_DPI = (99, 2401)  # 72 and 96 are what programs write when they know of none.


def has_foreign_colours(page: Any) -> bool:
    """Whether tifffile would give values that are not RGB. GDAL converts them."""
    plain_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEGS
    return plain_ycbcr or page.photometric == PHOTOMETRIC.CIELAB


def read_values(stored: Stored, tiff: Any, page: Any) -> None:
    if (nodata := page.tags.valueof(NODATA_TAG)) is not None:
        stored.nodata = float(nodata.replace(",", "."))
    first_extra = page.samplesperpixel - len(page.extrasamples)
    stored.lossy = page.compression in _JPEGS
    extras = enumerate(page.extrasamples, first_extra)
    stored.alphas = tuple(at for at, role in extras if role != EXTRASAMPLE.UNSPECIFIED)
    if imagej := tiff.imagej_metadata:
        labels = np.ravel(imagej.get("Labels", ())).tolist()  # One for each plane.
        if names := labels[: imagej.get("channels", 1)]:
            stored.band_names = tuple(names) * (names[1:] != [] and set(labels) == set(names))
        if imagej.get("cf") == _STRAIGHT_LINE and "c1" in imagej:
            stored.rescale = np.array([float(imagej["c1"])]), np.array([float(imagej["c0"])])
        return  # Its palettes and min-is-white are look-up tables for the screen.
    if page.photometric == PHOTOMETRIC.PALETTE and page.bitspersample > 8:
        stored.notes.append("Its palette is taken for a look-up table, and is not applied.")
    elif page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        colours = page.colormap.T
        stored.palette = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
    elif page.photometric in _INKS and "PhotometricInterpretation" in page.tags:
        stored.white = {"f": 0, "i": -1}.get(stored.dtype.kind, 2**page.bitspersample - 1)
        stored.cmyk = page.photometric == PHOTOMETRIC.SEPARATED and first_extra == 4


def read_ome(stored: Stored, tiff: Any, image: int) -> None:
    """The spacing and the channels' names of one of the file's images."""
    every = ElementTree.fromstring(tiff.ome_metadata).findall(".//{*}Pixels")
    if image >= len(every):
        return
    pixels = every[image]
    stored.set_sizes(
        {
            axis: (float(size), pixels.get(f"PhysicalSize{axis}Unit", "um"))
            for axis in "XYZ"
            if (size := pixels.get(f"PhysicalSize{axis}"))
        }
    )
    stored.band_names = tuple(each.get("Name", "") for each in pixels.findall("{*}Channel"))


def read_resolution(stored: Stored, tiff: Any, page: Any) -> None:
    if tiff.is_svs and (size := re.search(r"\|\s*MPP = ([\d.]+)", page.description)):
        return stored.set_sizes(dict.fromkeys("YX", (float(size[1]), "um")))
    fractions = [page.tags.valueof(name, (0, 1)) for name in ("XResolution", "YResolution")]
    if not all(isinstance(pair, tuple) and len(pair) == 2 and min(pair) > 0 for pair in fractions):
        return
    across, down = (pixels / units for pixels, units in fractions)
    imagej = tiff.imagej_metadata or {}
    if "unit" in imagej or "spacing" in imagej:
        unit = str(imagej.get("unit", ""))
        if page.resolutionunit == RESUNIT.CENTIMETER and unit == "um":  # As ImageJ reads it.
            across, down = across / 1e4, down / 1e4
        depth = abs(float(imagej.get("spacing", 1)))
        stored.set_sizes(
            {
                "X": (1 / across, unit),
                "Y": (1 / down, imagej.get("yunit", unit)),
                "Z": (depth, imagej.get("zunit", unit)),
            },
        )
    elif page.resolutionunit == RESUNIT.CENTIMETER and across > 1000:
        # Finer than any print, so a microscope wrote it.
        stored.spacing, stored.unit = {"X": 1e4 / across, "Y": 1e4 / down}, "um"
    elif page.resolutionunit in (RESUNIT.INCH, RESUNIT.CENTIMETER):
        inch = 1 if page.resolutionunit == RESUNIT.INCH else 2.54
        stored.geometry = Geometry(kind="raster", dpi=(across * inch, down * inch))


def is_scanned(page: Any) -> bool:
    """Whether a page is that of a document, by its resolution, its compression or its number."""
    if page.software == "InsightToolkit":  # It numbers a volume's slices, and gives their dpi.
        return False
    across = page.get_resolution(RESUNIT.INCH)[0] if page.resolutionunit != RESUNIT.NONE else 0
    numbered = "PageNumber" in page.tags or bool(page.subfiletype & FILETYPE.PAGE)
    faxed = page.compression in _FAXES
    return across <= _PRINT_DPI[1] and (across >= _PRINT_DPI[0] or numbered or faxed)

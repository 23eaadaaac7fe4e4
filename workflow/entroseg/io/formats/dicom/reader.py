"""DICOM through pydicom: one image, a multi-frame file, or a series in a folder."""

import logging
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.pixels import apply_color_lut, apply_modality_lut, as_pixel_options, get_decoder
from pydicom.pixels.utils import get_expected_length, pixel_dtype

from entroseg.errors import InputError
from entroseg.io.choice import Choice
from entroseg.io.formats.dicom import codecs
from entroseg.io.formats.dicom.frame import Frame
from entroseg.io.formats.dicom.layout import lay_out, stacks_with_others
from entroseg.io.stored import Stored, blamed_on, check_length
from entroseg.source import Window

_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_SYNTAX_OF_ENCODING = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}

codecs.register()
# Most real files break some rule on names or dates, which has no bearing on their pixels.
warnings.filterwarnings("ignore", category=UserWarning, module=r"pydicom\.(valuerep|charset)")
logging.getLogger("pydicom").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class _File:
    path: Path
    header: Any
    keyword: str
    """The element that holds the pixels."""
    offset: int

    def decode(self, index: int) -> np.ndarray:
        """One frame, read from its place in the file. YCbCr becomes RGB."""
        syntax = self.header.file_meta.TransferSyntaxUID
        plugin = codecs.NAME if syntax in codecs.SYNTAXES else ""
        if syntax.is_deflated:
            return pydicom.pixels.pixel_array(pydicom.dcmread(self.path), index=index)
        options = as_pixel_options(self.header, pixel_keyword=self.keyword)
        options["pixel_vr"] = self.header.get_item(self.keyword, keep_deferred=True).VR or "OW"
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return get_decoder(syntax).as_array(
                file, index=index, decoding_plugin=plugin, **options
            )[0]


def read_header(paths: list[Path], choice: Choice) -> Stored:
    series = _by_series([file for each in paths if (file := _read_file(each))])
    if not series:
        raise InputError("it holds no DICOM image, or is truncated.")
    names = [str(each[0].header.get("SeriesDescription") or each[0].path.name) for each in series]
    scene = choice.pick(names, "series")
    files = series[scene.index]
    own = files[0].header
    if any(own.get(f"TotalPixelMatrix{n}", 0) > own.get(n) for n in ("Rows", "Columns")):
        raise InputError("its frames are the tiles of a slide. Convert it to OME-TIFF or OME-Zarr.")
    if own.get("SegmentationType") in ("BINARY", "LABELMAP") and choice.frame is None:
        from entroseg.io.formats.dicom.segmentation import read_segments

        return replace(read_segments(files[0].path), scene=scene)
    frames = [
        Frame(file, file.header, index)
        for file in files
        for index in range(int(file.header.get("NumberOfFrames") or 1))
    ]
    layout = lay_out(frames)
    first = layout.frames.flat[0]
    header, colour = first.header, first.header.PhotometricInterpretation
    for frame in frames:
        for keyword in ("Rows", "Columns", "PhotometricInterpretation"):
            if frame.header.get(keyword) != header.get(keyword):
                raise InputError(f"{frame.file.path.name} has another {keyword} than the rest.")
    if "MOSAIC" in header.get("ImageType", ()):
        raise InputError("it is a Siemens mosaic of slices. Convert it to NIfTI, as dcm2niix does.")
    monochrome = colour.startswith("MONOCHROME")
    rescaled = monochrome and any(
        frame.rescale != (1, 0) or "ModalityLUTSequence" in frame.header for frame in frames
    )
    dtype = np.result_type(*(_dtype(file) for file in files))
    if rescaled:
        dtype = np.result_type(dtype, np.float32)
    elif colour == "PALETTE COLOR":
        dtype = apply_color_lut(np.zeros((1, 1), dtype), header).dtype
    padding = _padding(header) if monochrome else None
    nodata = None if padding is None else _in_units(np.array([padding[0]]), first).astype(dtype)[0]
    plane = (header.Rows, header.Columns, 1 if monochrome else 3)

    def decode(frame: Frame) -> np.ndarray:
        with blamed_on(frame.file.path):
            stored = frame.file.decode(frame.index)
        if colour == "PALETTE COLOR":
            return apply_color_lut(stored, frame.header)[..., :3]
        pixels = (_in_units(stored, frame) if rescaled else stored).astype(dtype)
        if nodata is not None and (limits := _padding(frame.header)) is not None:
            pixels[(stored >= limits[0]) & (stored <= limits[1])] = nodata
        return pixels.reshape(plane)

    def read(window: Window) -> np.ndarray:
        chosen = layout.frames[window[:2]]
        planes = np.stack([decode(frame)[window[2:]] for frame in chosen.flat])
        return planes.reshape(*chosen.shape, *planes.shape[1:])

    notes = ["Values are rescaled to physical units."] if rescaled else []
    if colour == "MONOCHROME1":
        notes.append("MONOCHROME1: low values are shown white. The values are kept, not inverted.")
    return Stored(
        format="DICOM series" if len(files) > 1 else "DICOM",
        axes="TZYXC",
        shape=(*layout.frames.shape, *plane),
        dtype=dtype,
        read=read,
        block=(1, 1, *plane),
        geometry=layout.geometry,
        spacing=layout.spacing,
        unit="mm" if layout.spacing else None,
        nodata=None if nodata is None else float(nodata),
        notes=notes + layout.notes,
        scene=scene,
    )


def group_series(paths: list[Path]) -> list[list[Path]]:
    """Files that cannot be read stay together, with the one series if there is just one."""
    files, unreadable = [], []
    for path in paths:
        try:
            files.append(_read_file(path))
        except InputError:
            unreadable.append(path)
    groups = [[file.path for file in each] for each in _by_series(list(filter(None, files)))]
    if len(groups) == 1:
        return [sorted([*groups[0], *unreadable])]
    return [*groups, *([path] for path in unreadable)]


def _by_series(files: list[_File]) -> list[list[_File]]:
    """Radiographs, films and localisers stand alone, though they may share a series."""
    groups: dict[str, list[_File]] = {}
    for file in files:
        series = file.header.get("SeriesInstanceUID", "")
        groups.setdefault(str(series if stacks_with_others(file.header) else file.path), []).append(
            file
        )
    return list(groups.values())


def _read_file(path: Path) -> _File | None:
    """None for a report or another object that is no image."""
    with blamed_on(path), warnings.catch_warnings(action="ignore"):
        header: Any = pydicom.dcmread(path, defer_size=4096, force=True)
        keyword = next((name for name in _PIXEL_KEYWORDS if name in header), None)
        if keyword is None:
            kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
            if (
                ("Rows" in header and "SpectroscopyData" not in header)
                or not kind
                or "Image Storage" in kind.name
            ):
                raise InputError("the file is truncated: it ends before its pixels do.")
            return None
        if "TransferSyntaxUID" not in header.file_meta:
            header.file_meta.TransferSyntaxUID = _SYNTAX_OF_ENCODING[header.original_encoding]
        syntax = header.file_meta.TransferSyntaxUID
        try:
            get_decoder(syntax)
        except NotImplementedError:
            raise InputError(f"its encoding, {syntax.name}, is not supported.") from None
        element = header.get_item(keyword, keep_deferred=True)
        if not syntax.is_encapsulated and not syntax.is_deflated:
            check_length(path, element.value_tell + get_expected_length(header))
        elif not syntax.is_deflated:
            check_length(path, 8 * int(header.get("NumberOfFrames") or 1))
        return _File(path, header, keyword, element.value_tell)


def _dtype(file: _File) -> np.dtype:
    return pixel_dtype(file.header, as_float=file.keyword != "PixelData").newbyteorder("=")


def _in_units(stored: np.ndarray, frame: Frame) -> np.ndarray:
    if "ModalityLUTSequence" in frame.header:
        return apply_modality_lut(stored, frame.header)
    slope, intercept = frame.rescale
    return stored * slope + intercept


def _padding(header: Any) -> tuple[int, int] | None:
    """The stored values that fill what lies outside the field of view."""
    value = header.get("PixelPaddingValue")
    if not isinstance(value, int):
        return None
    limit = header.get("PixelPaddingRangeLimit")
    ends = np.array([value, limit if isinstance(limit, int) else value]).astype(np.uint16)
    # Writers mix up the element's two types, so the pixels' own sign decides.
    ends = ends.view(np.int16) if header.PixelRepresentation else ends
    return int(ends.min()), int(ends.max())

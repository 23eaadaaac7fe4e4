"""Pictures through Pillow, and PNG's pixels through libpng."""

import io
import logging
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin, PngImagePlugin

from entroseg.io.formats.gdal import with_sidecars
from entroseg.io.geometry import Geometry
from entroseg.io.stored import SIGNATURE, Stored, check_length, turn_upright
from entroseg.source import Window

_DENSEST = {"PNG": 8 * 1032, "JPEG": 8 * 64 * 2}
_PACKED_CHUNKS = (b"zTXt", b"iTXt", b"iCCP")
_COMMENTS = (*_PACKED_CHUNKS, b"tEXt", b"tIME")
_SAFELY_PACKED = PngImagePlugin.MAX_TEXT_CHUNK // 1032
# libpng remarks on interlacing and colour profiles, which change no pixel.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def read_header(path: Path) -> Stored:
    with path.open("rb") as file:
        head = file.read(64)
    with _open(path, head, pixels=False) as picture:
        if picture.format in _DENSEST:
            # Decoders pad out what the header promises. Neither format packs pixels tighter.
            check_length(path, picture.width * picture.height // _DENSEST[picture.format])
        if getattr(picture, "n_frames", 1) > 1:
            return _animation(path, head, picture)
        stored = _still(path, head, picture)
        # The base class reads the header alone, where the PNG class would decode the pixels.
        orientation = 1
        with suppress(SyntaxError):  # Viewers pass over EXIF that they cannot read.
            orientation = Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)
    if len(with_sidecars(path)) > 1:
        from entroseg.io.formats.gdal import offline, reader

        stored = reader.with_sidecars(stored, offline.checked_name(path))
    return turn_upright(stored, orientation)


def _open(path: Path, head: bytes, *, pixels: bool = True) -> Any:
    """By each format's class, since `Image.open` has a limit on size that is not ours."""
    if head.startswith(b"\x89P"):
        return PngImagePlugin.PngImageFile(_png_for_pillow(path, pixels))
    if head.startswith(b"\xff\xd8"):
        return JpegImagePlugin.JpegImageFile(path)
    if head.startswith(b"BM"):
        return BmpImagePlugin.BmpImageFile(path)
    from PIL import GifImagePlugin, WebPImagePlugin

    return (GifImagePlugin.GifImageFile if head[:1] == b"G" else WebPImagePlugin.WebPImageFile)(
        path
    )


def _png_for_pillow(path: Path, pixels: bool) -> io.BytesIO:
    """Pillow refuses long or damaged texts, and sees late metadata only as it decodes.

    So it gets a copy without those, in which the metadata comes first.
    """
    before: list[bytes] = []
    after: list[bytes] = []
    with path.open("rb") as file:
        before.append(file.read(8))
        while len(start := file.read(8)) == 8 and start[4:] != b"IEND":
            length, kind = int.from_bytes(start[:4]) + 4, start[4:]
            if kind in _PACKED_CHUNKS and length > _SAFELY_PACKED:
                file.seek(length, io.SEEK_CUR)
            elif kind in (b"IDAT", b"fdAT") and not pixels:
                file.seek(length, io.SEEK_CUR)
                after.append(b"\0\0\0\0IDAT")
            else:
                check_length(path, file.tell() + length)
                chunk = start + file.read(length)
                if kind in (b"IDAT", b"fdAT", b"fcTL"):
                    after.append(chunk)
                elif kind not in _COMMENTS or zlib.crc32(chunk[4:-4]).to_bytes(4) == chunk[-4:]:
                    before.append(chunk)
    return io.BytesIO(b"".join([*before, *after, b"\0\0\0\0IEND"]))


def _still(path: Path, head: bytes, picture: Any) -> Stored:
    # Pillow would cut 16-bit colour to 8 bits, and leave a transparent colour opaque.
    by_libpng = picture.format == "PNG" and picture.mode != "P"
    bands = len(picture.getbands())
    if by_libpng:
        bands = {0: 1, 2: 3, 4: 2, 6: 4}[head[25]] + ("transparency" in picture.info)

    def read(window: Window) -> np.ndarray:
        if by_libpng:
            pixels = imagecodecs.png_decode(path.read_bytes())
        else:
            with _open(path, head) as opened:
                pixels = np.asarray(opened.convert("L") if opened.mode == "1" else opened)
            if picture.format == "PNG" and not pixels[-1].any():
                imagecodecs.png_decode(path.read_bytes())  # It objects to rows that Pillow pads.
        return np.atleast_3d(pixels)[window]

    shape = (picture.height, picture.width, bands)
    stored = Stored(
        format=str(picture.format),
        axes="YXC",
        shape=shape,
        dtype=np.dtype("u2" if by_libpng and head[24] == 16 else "u1"),
        read=read,
        block=shape,
        geometry=Geometry(kind="picture", dpi=_dpi(picture)),
        lossy=picture.format == "JPEG" or b"VP8 " in head,
        ours=picture.info.get("Software") == SIGNATURE and picture.mode == "P",
    )
    if picture.mode == "P":
        stored.palette = _palette(picture)
    elif picture.mode == "CMYK":
        stored.cmyk, stored.white = True, 255
    elif bands in (2, 4):
        stored.alphas = (bands - 1,)
    return stored


def _animation(path: Path, head: bytes, picture: Any) -> Stored:
    """Each frame as it is shown, drawn over those before it."""
    deep = picture.mode == "I;16"

    def read(window: Window) -> np.ndarray:
        with _open(path, head) as opened:
            opened.seek(window[0].start)
            frame = np.asarray(opened if deep else opened.convert("RGBA"))
        return np.atleast_3d(frame)[window[1:]][None]

    plane = (picture.height, picture.width, 1 if deep else 4)
    return Stored(
        format=str(picture.format),
        axes="TYXC",
        shape=(picture.n_frames, *plane),
        dtype=np.dtype("u2" if deep else "u1"),
        read=read,
        block=(1, *plane),
        geometry=Geometry(kind="picture", dpi=_dpi(picture)),
        alphas=() if deep else (3,),
    )


def _palette(picture: Any) -> np.ndarray:
    """The palette with its transparency, by painting every index with it."""
    strip = Image.frombytes("P", (256, 1), bytes(range(256)))
    strip.putpalette(picture.palette.palette, picture.palette.rawmode or picture.palette.mode)
    if "transparency" in picture.info:
        strip.info["transparency"] = picture.info["transparency"]
    return np.asarray(strip.convert("RGBA"))[0, : max(len(strip.getpalette() or ()) // 3, 1)]


def _dpi(picture: Any) -> tuple[float, float] | None:
    across, down = (float(value) for value in picture.info.get("dpi", (0, 0)))
    return (across, down) if 0 < across < 1e7 and 0 < down < 1e7 else None

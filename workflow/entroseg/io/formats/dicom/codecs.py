"""A pydicom decoding plugin on imagecodecs, for the compressions that Pillow lacks.

Lossless JPEG is the commonest of all in CT and MR archives.
"""

from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels import get_decoder

NAME = "entroseg"
_JPEG = (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
_JPEG_LS = (uid.JPEGLSLossless, uid.JPEGLSNearLossless)
_JPEG_2000 = (
    uid.JPEG2000Lossless,
    uid.JPEG2000,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.HTJ2K,
)
SYNTAXES = _JPEG + _JPEG_LS + _JPEG_2000


def is_available(syntax: str) -> bool:
    return syntax in SYNTAXES


def decode_frame(data: bytes, runner: Any) -> bytes:
    if runner.transfer_syntax in _JPEG_LS:
        pixels = imagecodecs.jpegls_decode(data)
    elif runner.transfer_syntax in _JPEG_2000:
        pixels = imagecodecs.jpeg2k_decode(data)
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    else:
        # The same space in and out converts nothing: pydicom does that, by the header.
        space = "RGB" if runner.samples_per_pixel == 3 else None
        pixels = imagecodecs.jpeg8_decode(data, colorspace=space, outcolorspace=space)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", int(pixels.shape[-1] != runner.samples_per_pixel))
    runner.set_option("bits_allocated", 8 * pixels.itemsize)
    return pixels.tobytes()


def register() -> None:
    for syntax in SYNTAXES:
        if NAME not in get_decoder(syntax).available_plugins:
            get_decoder(syntax).add_plugin(NAME, (__name__, "decode_frame"))

"""Labels as a PNG with a palette, in which 0 is transparent."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, PngImagePlugin

from entroseg.io.image_file import ImageFile
from entroseg.io.stored import SIGNATURE
from entroseg.legend import Legend
from entroseg.source import Source, whole


def write_maps(path: Path, maps: Sequence[Source], like: ImageFile, legend: Legend) -> None:
    picture = Image.fromarray(maps[0].read(whole(like.shape))[0][0])
    picture.putpalette(legend.palette.tobytes())
    text = PngImagePlugin.PngInfo()
    text.add_text("Software", SIGNATURE)
    picture.save(path, "PNG", transparency=0, pnginfo=text, dpi=like.geometry.dpi, compress_level=3)

"""Labels as a PNG with a palette, in which 0 is transparent. Other numbers are 16-bit greys."""

from pathlib import Path

from PIL import Image, PngImagePlugin

from entroseg.classes.table import ClassTable
from entroseg.io.image_file import ImageFile
from entroseg.io.stored import SIGNATURE
from entroseg.io.write import Maps
from entroseg.source import whole


def write(path: Path, given: Maps, like: ImageFile) -> None:
    picture = Image.fromarray(given.planes[0].read(whole(like.shape))[0][0])
    if not given.numbered:
        picture.putpalette((given.classes or ClassTable()).palette.tobytes())
    text = PngImagePlugin.PngInfo()
    text.add_text("Software", SIGNATURE)
    clear = {} if given.numbered else {"transparency": 0}
    picture.save(path, "PNG", pnginfo=text, dpi=like.geometry.dpi, compress_level=3, **clear)

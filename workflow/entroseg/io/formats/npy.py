"""NumPy's .npy files. Their maps are saved as TIFF."""

from pathlib import Path
from typing import TYPE_CHECKING

from entroseg.errors import InputError
from entroseg.io.choice import Choice

if TYPE_CHECKING:
    from entroseg.io.stored import Stored

SUFFIXES: tuple[str, ...] = (".npy",)


def matches(path: Path, head: bytes) -> bool:
    return head.startswith(b"\x93NUMPY")


def files(path: Path) -> list[Path]:
    return [path]


def open(path: Path, choice: Choice) -> "Stored":
    from numpy.lib import format as npy

    from entroseg.io.geometry import Geometry
    from entroseg.io.stored import Stored, check_length
    from entroseg.io.windows import RawArray

    with path.open("rb") as file:
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, fortran, dtype = read_header(file)
        pixels = RawArray(path, file.tell(), shape, dtype, fortran)
    if dtype.kind not in "buifc":
        raise InputError(f"the array must hold numbers, not {dtype}.")
    check_length(path, pixels.end)
    return Stored(
        format="NumPy",
        axes="?" * len(shape),
        shape=shape,
        dtype=dtype,
        read=pixels.__getitem__,
        geometry=Geometry(kind="raster"),
    )

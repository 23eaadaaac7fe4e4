"""What the module of a format hands over: an array as it is stored, and how to understand it."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from entroseg.classes.table import Class
from entroseg.errors import InputError
from entroseg.io.choice import Scene
from entroseg.io.geometry import Geometry
from entroseg.io.windows import BlockCache, Scratch, unmasked
from entroseg.sizes import METRES, unit_name
from entroseg.source import Turn, Window

if TYPE_CHECKING:
    from entroseg.io.image_file import ImageFile

SIGNATURE = "entroseg"
"""Marks our label files: their values are labels and not colours, and 0 is no class."""

MAX_PIXELS = 2**35
MAX_BANDS = 1024
MAX_BLOCK_BYTES = 2**30
_CELL_BYTES = 4 << 20


@dataclass(kw_only=True)
class Stored:
    format: str
    axes: str
    """A letter for each axis: Z, Y, X, C (bands), T (time), or ? where the file does not say."""
    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[Window], np.ndarray]
    """Gives a window, masked where the library finds pixels missing. Threads may call at once."""
    geometry: Geometry
    block: tuple[int, ...] | None = None
    """The least that can be decoded; `read` then gets whole blocks. None if any window is cheap."""
    stream: bool = False
    """Whether the blocks can be read only once, from first to last, with the last axis slowest."""
    spacing: dict[str, float] = field(default_factory=dict)
    """By the letter of the axis."""
    unit: str | None = None
    nodata: float | None = None
    has_mask: bool = False
    """Whether GDAL masks any pixels."""
    alphas: tuple[int, ...] = ()
    """The bands that are 0 where a pixel is missing."""
    palette: np.ndarray | None = None
    """Red, green, blue and perhaps alpha, for each stored value."""
    white: float | None = None
    """For min-is-white and inks: light is this minus the stored value."""
    cmyk: bool = False
    rescale: tuple[np.ndarray, np.ndarray] | None = None
    """Slopes and intercepts: one of each, or one for each band."""
    lossy: bool = False
    ours: bool = False
    notes: list[str] = field(default_factory=list)
    band_names: tuple[str, ...] = ()
    """One for each stored band, and "" where a band has none."""
    classes: Sequence[Class] = ()
    """The names that a label map gives its values."""
    sparse: bool = False
    """Whether a label map leaves out the slices that hold only 0."""
    scene: Scene = field(default_factory=Scene)
    doubt: str | None = None
    """Why an axis that the file does not name must not be guessed."""
    parts: list["ImageFile"] = field(default_factory=list)
    """The files that it is put together from."""

    @property
    def block_bytes(self) -> int:
        own = math.prod(self.block) * self.dtype.itemsize if self.block else 0
        return max([own, *(part.stored.block_bytes for part in self.parts)])

    def turned(self, turn: Turn) -> "Stored":
        def read(window: Window) -> np.ndarray:
            return turn.applied(self.read(turn.window_in(self.shape, window)))

        axes, block = "".join(turn.of(self.axes)), self.block and turn.of(self.block)
        return replace(self, axes=axes, shape=turn.of(self.shape), block=block, read=read)

    def set_sizes(self, sizes: dict[str, tuple[float, str]]) -> None:
        """Set the spacing from each axis's size and unit, in the unit of X."""
        if "X" not in sizes:
            return
        self.unit = unit_name(sizes["X"][1])
        for axis, (size, spelling) in sizes.items():
            unit = unit_name(spelling)
            if unit == self.unit:
                self.spacing[axis] = size
            elif unit in METRES and self.unit in METRES:
                self.spacing[axis] = float(f"{size * METRES[unit] / METRES[self.unit]:.12g}")


class Decoder:
    """Gives any window, and where it is missing. Each block is decoded once."""

    def __init__(self, stored: Stored, path: Path, scratch: Scratch) -> None:
        def decode(window: Window) -> np.ndarray:
            with blamed_on(path):
                return stored.read(window)

        self._decode, self._cache, size = decode, None, _cell_size(stored)
        if stored.block is not None or size == stored.shape:
            self._cache = BlockCache(stored.shape, size, decode, scratch, stream=stored.stream)

    def __getitem__(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        return self._cache[window] if self._cache else unmasked(self._decode(window))

    def tasks(self, window: Window) -> list[Callable[[], None]]:
        """The decoding that the window needs, in pieces that any thread may take."""
        return self._cache.makers(window) if self._cache else []


def _cell_size(stored: Stored) -> tuple[int, ...]:
    """Whole blocks, joined up to a few megabytes, since a strip may be a single row."""
    size = list(stored.block or [1] * len(stored.shape))
    fastest_first = range(len(size)) if stored.stream else reversed(range(len(size)))
    for axis in fastest_first:
        if stored.axes[axis] != "T":
            blocks = max(1, _CELL_BYTES // (math.prod(size) * stored.dtype.itemsize))
            size[axis] = min(size[axis] * blocks, stored.shape[axis])
    return tuple(size)


@contextmanager
def blamed_on(path: Path, *others: Path) -> Iterator[None]:
    """Name the file in whatever goes wrong. Decoders raise errors of every kind on bad bytes."""
    try:
        yield
    except InputError as error:
        if not str(error).startswith(tuple(map(str, (path, *others)))):
            error.args = (f"{path}: {error}",)
        raise
    except ImportError:
        raise
    except MemoryError:
        raise InputError(f"{path}: there is not enough memory to decode it.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{path}: {error.strerror}.") from None
        cause = " ".join(str(error.__cause__ or error).split()) or type(error).__name__
        raise InputError(f"{path}: the file is damaged or truncated ({cause}).") from error


def check_length(path: Path, needed: int) -> None:
    length = path.stat().st_size
    if length < needed:
        raise InputError(
            f"the file is truncated: it has {length:,} bytes, but its header needs {needed:,}."
        )


def turn_upright(stored: Stored, orientation: int) -> Stored:
    """One plane, as an EXIF or TIFF orientation from 1 to 8 asks. A map's transform decides."""
    if orientation not in range(2, 9) or stored.geometry.on_map or "Y" not in stored.axes:
        return stored
    down, across = (stored.axes.index(axis) - len(stored.axes) for axis in "YX")
    flips = (down,) * (orientation in (3, 4, 7, 8)) + (across,) * (orientation in (2, 3, 6, 7))
    order, dpi = list(range(-len(stored.shape), 0)), stored.geometry.dpi
    if orientation > 4:
        order[down], order[across] = across, down
        flips = tuple(order[at] for at in flips)
        stored.spacing = {"YX"[axis == "Y"]: size for axis, size in stored.spacing.items()}
        stored.geometry = replace(stored.geometry, dpi=dpi and (dpi[1], dpi[0]))
    stored.notes.append(f"Turned upright, as its orientation ({orientation}) asks.")
    turned = replace(stored, block=stored.shape).turned(Turn(tuple(order), flips))
    return replace(turned, axes=stored.axes)

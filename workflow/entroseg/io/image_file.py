"""A stored array as a `Source`: axes in order, values in their units, missing pixels masked."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.errors import InputError
from entroseg.io.axes import settle_axes
from entroseg.io.choice import Undecided
from entroseg.io.names import index_of
from entroseg.io.stored import MAX_BLOCK_BYTES, MAX_PIXELS, Decoder, Stored
from entroseg.io.values import Values
from entroseg.io.windows import Scratch
from entroseg.sizes import unit_name
from entroseg.source import Window, checked_spacing, counted_bands, in_every_band, whole
from entroseg.tiles import tiles


class ImageFile:
    """An image that is read by window. Opening it reads the header alone."""

    def __init__(
        self,
        path: Path,
        stored: Stored,
        scratch: Scratch,
        *,
        bands: Sequence[int | str] | None = None,
        frame: int | None = None,
        axes: str | None = None,
        nodata: float | None = None,
    ) -> None:
        if min(stored.shape, default=1) < 1:
            raise InputError(f"it has no pixels: its shape is {stored.shape}.")
        self.path, self.stored, self.geometry = path, stored, stored.geometry
        self.axes, reading = settle_axes(stored, axes, guess=frame is not None or not stored.doubt)
        self.notes = [reading, *stored.notes]
        self.position: tuple[int, int] | None = None
        """Which frame, slice or scene of the file this is, and of how many."""
        if (scene := stored.scene).total > 1:
            self.position = scene.index + 1, scene.total
            name = f" ({scene.name})" if scene.name else ""
            self.notes.append(f"Using {scene.kind} {scene.index + 1} of {scene.total}{name}.")
        self.fixed = {at: 0 for at, letter in enumerate(self.axes) if letter == "-"}
        """By stored axis, the one index that is read along it."""
        self._choose_frame(frame)
        if (levels := self.geometry.pyramid) and levels.letters == stored.axes:
            as_stored = all(a in (b, "-") for a, b in zip(self.axes, stored.axes, strict=True))
            levels = levels.cut(self.fixed) if as_stored else None
            self.geometry = replace(self.geometry, pyramid=levels)
        self._space = [
            at for at, letter in enumerate(self.axes) if letter in "ZYX" and at not in self.fixed
        ]
        self.shape = tuple(int(stored.shape[at]) for at in self._space)
        self.letters = "".join(self.axes[at] for at in self._space)
        self._values = Values(stored, self.axes.find("C"), bands, nodata)
        self.notes += self._values.notes
        if bands:
            self.keep_all_bands()
        self._check_size()
        self.unit, self._band_labels = stored.unit, list[int | str]()
        self.spacing = self.own_spacing = self._stored_spacing()
        self._decoded = Decoder(stored, path, scratch)

    @property
    def max_bands(self) -> int:
        """The number of bands by the header: three for a grey picture that is saved as RGB."""
        return len(self._values.chosen)

    @property
    def n_bands(self) -> int:
        return 1 if self._grey else self.max_bands

    @property
    def band_names(self) -> tuple[str, ...] | None:
        """The names of the bands that are read, if the file gives each one of its own."""
        names = tuple(self._values.names[band] for band in self._values.chosen[: self.n_bands])
        return names if all(names) and len(set(names)) == len(names) else None

    @property
    def band_labels(self) -> list[int | str]:
        """How tables name the bands: by name, or by their numbers in the file if picked so."""
        if self._band_labels:
            return self._band_labels
        names = None if self._values.by_number else self.band_names
        return list(names or (band + 1 for band in self._values.chosen[: self.n_bands]))

    @property
    def depth_axis(self) -> int | None:
        """Which of a volume's axes runs through its slices."""
        return self.letters.index("Z") if "Z" in self.letters else None

    @property
    def scratch_bytes(self) -> int:
        """Of its labels, which wait for their file, and of its pixels if those are compressed."""
        decoded = self.max_bands * self.stored.dtype.itemsize if self.stored.block_bytes else 0
        return math.prod(self.shape) * (1 + decoded)

    @cached_property
    def dtype(self) -> np.dtype:
        empty = np.zeros((len(self._values.stored_bands), 0), self.stored.dtype.newbyteorder("="))
        return self._values.interpret(empty)[0].dtype

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        return in_every_band(*self.read_bands(window))

    def read_bands(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        """As `read`, but with where each band counts."""
        pixels, known = self._read_all_bands(window)
        if self._grey:
            return pixels[:1], None if known is None else np.asarray(known.all(axis=0))[None]
        return pixels, known

    def decoding_tasks(self) -> list[Callable[[], None]]:
        """What reading all of it will decode. Idle threads may do that in advance."""
        windows = (self._stored_window(whole(self.shape), *run) for run in self._band_runs())
        own = [task for window in windows for task in self._decoded.tasks(window)]
        return own or [task for part in self.stored.parts for task in part.decoding_tasks()]

    def pixel_sizes(self, window: Window) -> np.ndarray | float:
        """The area or volume of a pixel, or of each where a map stretches them."""
        size, matrix = math.prod(self.spacing or ()), self.geometry.matrix(self.letters)
        if matrix is None or self.spacing is None or self.spacing != self.own_spacing:
            return size
        if self.geometry.ground is not None:
            return self.geometry.ground.areas(window[-2:]) * math.prod(self.spacing[:-2])
        steps = matrix[:, :-1]
        lengths = np.linalg.norm(steps, axis=0)
        if np.allclose(lengths, self.spacing, 1e-4, 0):  # The axes may be skewed.
            skew = math.sqrt(abs(np.linalg.det(steps.T @ steps))) / lengths.prod()
            return size if skew > 1 - 1e-9 else float(f"{size * skew:.13g}")
        return size

    def as_stored(self, read: Callable[[Window], np.ndarray]) -> Stored:
        """The header of an array on this image's grid, with bands first."""
        return Stored(
            format=self.stored.format,
            axes="C" + self.letters,
            shape=(self.max_bands, *self.shape),
            dtype=self.dtype,
            read=read,
            geometry=self.geometry,
            spacing={
                axis: size for axis, size in self.stored.spacing.items() if axis in self.letters
            },
            unit=self.stored.unit,
        )

    def keep_all_bands(self) -> None:
        """Leave grey as three equal bands, to match other images that have colour."""
        self._grey = False

    def label_bands_as(self, other: "ImageFile") -> None:
        """For an image that is put together from the chosen bands of others."""
        self.keep_all_bands()
        self._band_labels = other.band_labels

    def set_spacing(self, spacing: Sequence[float] | None, unit: str | None) -> None:
        """Use the spacing and unit that the user gives, in place of the file's."""
        self.unit = unit_name(unit) if unit else self.unit
        if spacing is None:
            return
        steps = checked_spacing(spacing[0] if len(spacing) == 1 else spacing, len(self.shape))
        assert steps is not None
        self.spacing = steps
        if self.geometry.affine is not None:
            affine = self.geometry.affine.copy()
            columns = affine[:3, : len(steps)]
            wanted = steps[::-1] if self.geometry.axes_reversed else steps
            columns *= wanted / np.linalg.norm(columns, axis=0)
            self.geometry = replace(self.geometry, affine=affine)

    def _choose_frame(self, frame: int | None) -> None:
        letter = "T" if "T" in self.axes else "Z"
        count = self.stored.shape[self.axes.index(letter)] if letter in self.axes else 1
        if frame is None:
            if letter == "T":
                stacked = self.axes.replace("-", "").replace("T", "C" if "Z" in self.axes else "Z")
                joined = f"--axes {stacked} joins them, " * (len(set(stacked)) == len(stacked))
                raise Undecided(
                    f"it holds {count} frames. --frame picks one, {joined}and `entroseg run` "
                    "takes each.",
                    "frame",
                    [""] * count,
                    [{"frame": number} for number in range(1, count + 1)],
                )
            return
        index = index_of(frame, [""] * count, "frame")
        if letter not in self.axes:
            return
        self.fixed[self.axes.index(letter)], self.position = index, (frame, count)
        self.notes.append(f"Using {'frame' if letter == 'T' else 'slice'} {frame} of {count}.")
        if self.stored.axes[self.axes.index(letter)] == "Z":
            self.geometry = self.geometry.of_slice(index)

    def _check_size(self) -> None:
        if math.prod(self.shape) > MAX_PIXELS:
            size = " x ".join(f"{length:,}" for length in self.shape)
            raise InputError(f"it claims {size} pixels, and the limit is {MAX_PIXELS:,} in all.")
        if self.stored.block_bytes > MAX_BLOCK_BYTES:
            raise InputError(
                f"it claims {self.stored.block_bytes:,} bytes of pixels that must be decoded in "
                f"one piece, and the limit is {MAX_BLOCK_BYTES:,}. Save it as a tiled TIFF."
            )

    def _stored_spacing(self) -> tuple[float, ...] | None:
        sizes = [self.stored.spacing.get(self.axes[at], math.nan) for at in self._space]
        if all(0 < size < math.inf for size in sizes):
            return tuple(sizes)
        if self.stored.spacing:
            self.notes.append("The file lacks the spacing of an axis: --spacing gives it.")
        self.unit = None
        return None

    @cached_property
    def _grey(self) -> bool:
        if self.max_bands != 3:
            return False
        compared = False
        for window in tiles(self.shape):
            pixels, mask = in_every_band(*self._read_all_bands(window))
            differs = (pixels[0] != pixels[1]) | (pixels[0] != pixels[2])
            if (differs if mask is None else differs & mask).any():
                return False
            compared |= mask is None or bool(mask.any())
        return compared

    def _band_runs(self) -> list[tuple[int, int]]:
        """The first and the end of each run of stored bands that is read at once."""
        wanted = self._values.stored_bands
        if wanted == list(range(min(wanted), max(wanted) + 1)):
            return [(wanted[0], wanted[-1] + 1)]
        return [(band, band + 1) for band in wanted]

    def _stored_window(self, window: Window, first_band: int, end_band: int) -> Window:
        parts = {at: slice(position, position + 1) for at, position in self.fixed.items()}
        parts |= dict(zip(self._space, window, strict=True))
        parts[self.axes.find("C")] = slice(first_band, end_band)
        return tuple(parts.get(at, slice(0, 1)) for at in range(len(self.axes)))

    def _read_all_bands(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        axis = self.axes.find("C")
        order = [*self.fixed, *([axis] if axis >= 0 else []), *self._space]

        def bands_first(run: np.ndarray) -> np.ndarray:
            run = run.transpose(order)
            return run.reshape(-1, *run.shape[-len(window) :])

        planes, present, masked = [], [], False
        for first, end in self._band_runs():
            values, missing = self._decoded[self._stored_window(window, first, end)]
            planes.append(bands_first(values))
            # An alpha band that is opaque may equal the file's nodata.
            data = [band - first for band in range(first, end) if band not in self._values.alphas]
            masked |= missing is not None
            blank = np.broadcast_to(True, (len(data), *planes[-1].shape[1:]))
            present.append(blank if missing is None else ~bands_first(missing)[data])
        pixels, mask = self._values.interpret(np.concatenate(planes) if planes[1:] else planes[0])
        if masked:
            known: Any = np.concatenate(present)
            known = known if len(known) == len(pixels) else known.all(axis=0)  # Colours.
            mask = known if mask is None else known & mask
        pixels = np.ascontiguousarray(pixels)
        return pixels, counted_bands(pixels, mask)

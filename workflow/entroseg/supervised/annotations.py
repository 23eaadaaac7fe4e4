"""The painted pixels of any number of images: checked, counted, and thinned to a fixed budget."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from entroseg.adaptation.adapted import Adapted
from entroseg.adaptation.exposure import Exposure
from entroseg.errors import InputError
from entroseg.local.morphology import opening
from entroseg.settings import MAX_CLASSES
from entroseg.source import Source, Window, as_volume, is_blank, read_marks
from entroseg.tiles import corner, tiles, widened

MOST_PER_CLASS = 1000
_SMALLEST_ZONE = 5
# So many painted tiles are looked at whole. The others are cut at these fractions of their side.
_WHOLE_TILES, _CUTS = 8, 8

Tile = tuple[int, Window]
"""An image's place in the batch, and a window of it."""


@dataclass(frozen=True, eq=False)
class Examples:
    """Pixels of known class. The last axis of each array runs through them."""

    numbers: np.ndarray
    tiles: np.ndarray
    """Indices into the painted tiles."""
    sites: np.ndarray
    """(3, N): z, y and x within the tile."""
    pixels: np.ndarray
    lots: np.ndarray
    """Random. Thinning keeps the lowest, so it is fair however the pixels arrive."""

    def __getitem__(self, chosen: np.ndarray) -> "Examples":
        return Examples(*(part[..., chosen] for part in vars(self).values()))

    def __add__(self, other: "Examples") -> "Examples":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Examples(*(np.concatenate(pair, axis=-1) for pair in pairs))

    def moved(self, offset: ArrayLike) -> "Examples":
        """By so many pixels along the image's own axes."""
        return replace(self, sites=self.sites + np.r_[0, 0, offset][-3:, None])

    def thinned(self, most: int = MOST_PER_CLASS) -> "Examples":
        return self[lowest_lots(self.numbers, self.lots, most)]


def examples_of(
    marks: np.ndarray, pixels: np.ndarray, tile: int, most: int = MOST_PER_CLASS
) -> Examples:
    """Of one tile, where `marks` is not 0."""
    flat = np.flatnonzero(marks)
    numbers, lots = (
        marks.ravel()[flat].astype(np.int64),
        np.random.default_rng(tile).random(len(flat)),
    )
    kept = lowest_lots(numbers, lots, most)
    sites = np.array(np.unravel_index(flat[kept], as_volume(marks).shape))
    values = as_volume(pixels, 1)[:, *sites].astype(float)
    return Examples(numbers[kept], np.full(len(kept), tile), sites, values, lots[kept])


def lowest_lots(numbers: np.ndarray, lots: np.ndarray, most: int) -> np.ndarray:
    """The places of so many of each number, in ascending order."""
    kept = [np.empty(0, np.intp)]
    for number in np.unique(numbers):
        own = np.flatnonzero(numbers == number)
        if len(own) > most:  # Only the lowest are sorted. Of equal lots, the first stay.
            own = own[lots[own] <= np.partition(lots[own], most)[most]]
        kept.append(own[np.argsort(lots[own], kind="stable")[:most]])
    return np.sort(np.concatenate(kept))


class Annotations:
    def __init__(
        self, sources: Sequence[Source], zones: Sequence[Source | None], known: Collection[int] = ()
    ) -> None:
        """A class that is `known` to a model already may have a single pixel."""
        self.sources, self.tiles = sources, list[Tile]()
        self.sizes = Counter[int]()
        """By each zone's number, its pixels that count."""
        self._in_areas = 0
        drawn: set[int] = set()
        found = None
        for image, window, marks in _marked_tiles(sources, zones):
            # With a margin, so that the opening sees where the paint ends.
            box = widened(_bounds(marks != 0), 1, marks.shape)[0]
            marks = marks[box]
            drawn.update(np.unique(marks[marks != 0]).tolist())
            check_zone_names(drawn)
            pixels, valid = sources[image].read(window)
            marks = marks if valid is None else marks * valid[box]
            numbers, sizes = np.unique(marks[marks != 0], return_counts=True)
            if len(numbers):
                self.sizes.update(dict(zip(map(int, numbers), sizes.tolist(), strict=True)))
                self._in_areas += int(opening(marks != 0).sum())
                examples = examples_of(marks, pixels[:, *box], len(self.tiles)).moved(corner(box))
                found = examples if found is None else (found + examples).thinned()
                self.tiles.append((image, window))
        check_zone_names(drawn)
        new = {number: size for number, size in self.sizes.items() if number not in known}
        check_zone_sizes(new if self.sizes else dict.fromkeys(drawn, 0), 0)
        assert found is not None
        self.examples = found
        used = np.unique(found.tiles).tolist()
        self.whole = used[:: -(-len(used) // _WHOLE_TILES)]
        """The tiles whose unpainted pixels stand for the images."""

    def around(self, tile: int, examples: Examples) -> Window:
        """A part of a tile that holds its examples. Few strokes move its ends, as a memo needs."""
        window = self.tiles[tile][1]
        sites = examples.sites[-len(window) :, examples.tiles == tile]
        steps = [max((part.stop - part.start) // _CUTS, 1) for part in window]
        ends = zip(
            window, sites.min(axis=1).tolist(), sites.max(axis=1).tolist(), steps, strict=True
        )
        return tuple(
            slice(
                part.start + a // step * step, min(part.start + (b // step + 1) * step, part.stop)
            )
            for part, a, b, step in ends
        )

    def within(self, window: Window, tile: int, examples: Examples) -> np.ndarray:
        """The (3, N) sites of a tile's examples in a window of that tile."""
        offset = np.subtract(corner(self.tiles[tile][1]), corner(window))
        return examples[examples.tiles == tile].moved(offset).sites

    def sites(self, examples: Examples) -> np.ndarray:
        """(4, N): the image's place in the batch, and z, y and x in it."""
        corners = [[image, *[0] * (3 - len(at)), *corner(at)] for image, at in self.tiles]
        return np.array(corners)[examples.tiles].T + np.pad(examples.sites, [(1, 0), (0, 0)])

    @property
    def area_share(self) -> float:
        """How much of the paint fills areas, as polygons do, and does not lie in thin strokes."""
        return self._in_areas / self.sizes.total()

    @property
    def images(self) -> list[int]:
        """The places of those that are painted."""
        return sorted({image for image, _ in self.tiles})

    def class_means(self, image: int) -> dict[int, np.ndarray]:
        own = self.examples[self.sites(self.examples)[0] == image]
        return {n: own.pixels[:, own.numbers == n].mean(axis=1) for n in set(own.numbers.tolist())}

    def expose(self, exposures: Mapping[int, Exposure]) -> None:
        """From now on, see the images under these exposures."""
        images, self.sources = self.sites(self.examples)[0], list(self.sources)
        for image, exposure in exposures.items():
            if exposure.changes:
                self.sources[image], pixels = (
                    Adapted(self.sources[image], exposure),
                    self.examples.pixels,
                )
                pixels[:, images == image] = exposure.applied(pixels[:, images == image])


def apart(sites: np.ndarray) -> np.ndarray:
    """(3, N) coordinates from (4, N) sites, in which the images of a batch lie far apart."""
    places = sites[1:].astype(float)
    places[0] += sites[0] * 2 * (places.max() + 1)
    return places


def _bounds(marked: np.ndarray) -> Window:
    axes = range(marked.ndim)
    lines = (np.flatnonzero(marked.any(tuple(set(axes) - {axis}))) for axis in axes)
    return tuple(slice(int(line[0]), int(line[-1]) + 1) for line in lines)


def _marked_tiles(
    sources: Sequence[Source], zones: Sequence[Source | None]
) -> Iterator[tuple[int, Window, np.ndarray]]:
    for image, (source, zone) in enumerate(zip(sources, zones, strict=True)):
        if zone is None:
            continue
        if zone.shape != source.shape or zone.n_bands != 1:
            raise InputError(
                f"The zones' grid is {zone.shape} in {zone.n_bands} band(s), "
                f"but must be the image's, {source.shape}, in one."
            )
        for window in tiles(source.shape, bands=source.n_bands):
            if not is_blank(zone, window) and (marks := read_marks(zone, window)).any():
                yield image, window, marks


def check_zone_names(names: Collection[float]) -> None:
    if not 1 <= len(names) <= MAX_CLASSES:
        raise InputError(
            f"The training zones must mark 1 to {MAX_CLASSES} classes, not {len(names)}. "
            "0 is unlabelled."
        )
    for name in names:
        if name < 0 or name % 1 != 0:
            raise InputError(f"Training zone {name:g} is not a whole number above 0.")


def check_zone_sizes(sizes: Mapping[int, int], n_bands: int) -> None:
    needed = max(_SMALLEST_ZONE, n_bands + 2)
    for name, size in sizes.items():
        if size < needed:
            raise InputError(
                f"Training zone {name:g} has {size} of the {needed} unmasked pixels that a class "
                "needs. Enlarge it or, if the label is a stray one, erase it."
            )

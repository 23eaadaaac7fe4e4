"""Each class's fraction of each pixel, by window, and the sizes of the classes by those."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.compiled.threads import each_tile
from entroseg.io.image_file import ImageFile
from entroseg.io.windows import Scratch, extent
from entroseg.measure.fractions import PureClasses, inner_and_outer
from entroseg.prediction.labelling import Labelling
from entroseg.results.tiled_map import TiledMap
from entroseg.source import Derived, Source, Window, as_volume
from entroseg.tiles import widened


class Fractions:
    """`labels` are the model's own. The fractions are of the classes that its legend leaves."""

    def __init__(self, labelling: Labelling, labels: Source) -> None:
        self._labelling, self._labels, model = labelling, labels, labelling.model
        # From a label to its place among the model's classes, and from there to its group.
        self._places = np.zeros(256, np.uint8)
        self._places[list(model.labels)] = range(1, model.n_classes + 1)
        self._groups = np.full(model.n_classes + 1, -1, np.int8)
        for number, group in enumerate(model.class_table.groups.values()):
            self._groups[self._places[[row.label for row in group]]] = number
        self.count, self._kept = len(model.class_table.groups), list[TiledMap]()

        def moments(window: Window) -> Any:
            values, places, inner = self._read(window)
            return inner_and_outer(values, places, model.n_classes, inner)

        self._pure = PureClasses.of(
            list(each_tile(moments, labelling.windows, "Finding pure classes"))
        )

    def planes(self, scratch: Scratch) -> list[Source]:
        """The image is unmixed once for all of them, and that is kept in the scratch space."""
        kept = [TiledMap(self._labels.shape, scratch) for _ in range(3)]

        def keep(window: Window) -> None:
            for each, values in zip(kept, self._unmixed(window), strict=True):
                each[window] = values

        list(each_tile(keep, self._labelling.windows, "Unmixing"))
        self._kept = kept
        return [_Plane(self._labels, self, number) for number in range(self.count)]

    def of(self, window: Window, numbers: range) -> np.ndarray:
        """Float32 (classes, *window), and 0 where there is no label."""
        own, other, shares = self._unmixed(window)
        planes = np.empty((len(numbers), *own.shape), f32)
        for plane, number in zip(planes, numbers, strict=True):
            np.multiply(own == number, 1 - shares, out=plane)
            plane += (other == number) * shares
        return planes

    def _unmixed(self, window: Window) -> list[np.ndarray]:
        """Each pixel's own group, the other one that it holds, and that one's share."""
        if self._kept:
            return [each.read(window)[0][0] for each in self._kept]
        values, places, inner = self._read(window)
        others, shares = (each[inner] for each in self._pure.unmix(values, places))
        found = self._groups.take(places[inner]), self._groups.take(others), shares
        return [each.reshape(extent(window)) for each in found]

    def sizes(self, image: ImageFile) -> np.ndarray:
        """(2, classes): in pixels, and in the image's units."""

        def summed(window: Window) -> np.ndarray:
            planes, axes = self.of(window, range(self.count)), tuple(range(1, len(window) + 1))
            sizes = np.asarray(image.pixel_sizes(window))
            return np.array([each.sum(axes, float) for each in (planes, planes * sizes)])

        return np.sum(list(each_tile(summed, self._labelling.windows, "Measuring fractions")), 0)

    def _read(self, window: Window) -> tuple[np.ndarray, np.ndarray, Window]:
        """With a halo, in which the window is the last item."""
        image = self._labelling.image
        outer, inner = widened(window, 1, image.source.shape)
        values = image.read(outer).values()
        if image.features.log_floor is not None:  # Intensities mix, and not their logarithms.
            axes = image.features.projection
            bands = np.einsum("bf,fzyx->bzyx", np.linalg.pinv(axes).astype(f32), values)
            values = np.einsum("fb,bzyx->fzyx", axes.astype(f32), np.expm1(bands.clip(None, 30)))
        places = as_volume(self._places[self._labels.read(outer)[0][0]])
        return values, places, (slice(None),) * (3 - len(inner)) + inner


@dataclass(frozen=True, eq=False)
class _Plane(Derived):
    fractions: Fractions
    number: int

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        return self.fractions.of(window, range(self.number, self.number + 1)), None

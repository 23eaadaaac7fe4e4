"""What every kind of model does: it turns the pixels of a window into a cost for each class."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from entroseg.local.lattice import Lattice
from entroseg.prediction.feature_image import FeatureImage, FeatureTile
from entroseg.settings import SolverName

FORBIDDEN = 1e4
"""The cost of a class that is ruled out."""


class Halo(NamedTuple):
    """The pixels around a tile that are labelled with it, so that tiles show no seams."""

    width: int
    align: int = 1
    """The halo starts on a multiple of this."""


class Smoothing(NamedTuple):
    """How costs become labels."""

    solver: SolverName
    beta: float
    depth: int
    """How many halvings down the mean field starts."""


class Ending(NamedTuple):
    """How a fit ended."""

    converged: bool
    stop_reason: str
    warnings: tuple[str, ...]


class Predictor(ABC):
    """A frozen dataclass of plain data. To be saved, it is listed in `storage.PREDICTORS`."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of classes."""

    @abstractmethod
    def halo(self, axes: int) -> Halo: ...

    @abstractmethod
    def costs(self, image: FeatureImage, tile: FeatureTile) -> np.ndarray:
        """Float32 (K, *window). It reads whatever else it needs around the tile from `image`."""

    @property
    @abstractmethod
    def smoothing(self) -> Smoothing: ...

    @property
    @abstractmethod
    def ending(self) -> Ending: ...

    @property
    @abstractmethod
    def needs_volume(self) -> bool:
        """Whether it measures texture across slices."""

    @abstractmethod
    def bytes_per_pixel(self, features: int) -> int:
        """The peak memory of `costs`, beyond the features and the costs themselves."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """Its part of `Model.summary()`."""

    @abstractmethod
    def faults(self, features: int, n_bands: int) -> Iterator[str]:
        """What is wrong with one that was read from a file, beyond what its types rule out."""

    @property
    def counts(self) -> Sequence[int]:
        """The numbers of classes that `with_classes` can give."""
        return [len(self)]

    def with_classes(self, count: int) -> Self:
        return self

    def pruned(self) -> Self:
        """Without the counts that are not in use."""
        return self

    def calibrated(self, memberships: np.ndarray, costs: np.ndarray, grid: Lattice) -> np.ndarray:
        """The solver's memberships as probabilities of being right."""
        return memberships

    @property
    def centres(self) -> np.ndarray:
        """(N, the first features): values that are typical of its classes, however rare."""
        return np.empty((0, 1))

    @property
    def shares(self) -> np.ndarray | None:
        """Of each class in the training images, if that is known."""
        return None

"""An image in memory, labelled by a model."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np

from entroseg.compiled.threads import map_threads
from entroseg.errors import InputError
from entroseg.fitting.fitted import Fitted
from entroseg.fitting.labelling import Labelling, fit_shading
from entroseg.fitting.trace import trace
from entroseg.source import ArraySource, Window
from entroseg.tiles import tiles

if TYPE_CHECKING:
    import pandas as pd

AnyModel = TypeVar("AnyModel", bound=Fitted)


class Segmentation(Generic[AnyModel]):
    """`labels` holds 1..K by ascending mean of the first band, and 0 outside `mask`.

    `memberships`, `uncertainty` and `trace` are computed on first use.
    """

    def __init__(
        self, model: AnyModel, source: ArraySource, shading: np.ndarray | None = None
    ) -> None:
        self.model = model
        self.n_classes = model.n_classes
        self.converged = model.converged
        self.stop_reason = model.stop_reason
        self.warnings = model.warnings
        self._source = source
        self._shading = fit_shading(model, source) if shading is None else shading
        self._tiles = tiles(source.shape, model.settings.tile_size, bands=source.n_bands)
        self.labels = np.empty(source.shape, np.uint8)

        def label(window: Window) -> None:
            self.labels[window] = Labelling(model, source, window, self._shading).solve()[0]

        map_threads(label, self._tiles)

    def with_classes(self, classes: int) -> Self:
        """The same image under another cut of the class tree, with no new search."""
        return type(self)(self.model.with_classes(classes), self._source, self._shading)

    def __repr__(self) -> str:
        return f"Segmentation({self.n_classes} classes, shape {self.labels.shape})"

    def to_xarray(self, name: str = "labels") -> Any:
        """`labels`, `memberships` or `uncertainty` on the coordinates of an xarray image."""
        if self._source.coordinates is None:
            raise InputError("The image was no xarray, so it has no coordinates.")
        return self._source.coordinates.wrap(getattr(self, name), name)

    @cached_property
    def mask(self) -> np.ndarray:
        """The pixels that counted: unmasked and finite."""
        return self.labels > 0

    @cached_property
    def memberships(self) -> np.ndarray:
        """float32 (K, *shape): sums to 1 inside `mask`, and is 0 outside."""
        shares = np.empty((self.n_classes, *self.labels.shape), np.float32)

        def fill(window: Window) -> None:
            job = Labelling(self.model, self._source, window, self._shading)
            shares[:, *window] = job.solve(memberships=True)[1]

        map_threads(fill, self._tiles)
        return shares

    @cached_property
    def uncertainty(self) -> np.ndarray:
        return uncertainty(self.memberships)

    @cached_property
    def trace(self) -> "pd.DataFrame":
        """One row per sweep and class: pixels, the three entropies in bits, and the energy."""
        return trace(self.model, self._source, self._shading)


def uncertainty(memberships: np.ndarray) -> np.ndarray:
    """The memberships' entropy, from 0 (one class is certain) to 1 (all are equally likely)."""
    entropy = np.zeros(memberships.shape[1:], np.float32)
    for share in memberships:
        entropy -= share * np.log(np.maximum(share, np.float32(1e-30)))
    return (entropy / np.float32(np.log(max(len(memberships), 2)))).clip(0, 1)

"""An image in memory, labelled by a model."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np

from entroseg.compiled.threads import map_threads
from entroseg.errors import InputError
from entroseg.legend import Legend, listed
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.labelling import Labelling, fit_shading
from entroseg.prediction.trace import trace
from entroseg.source import ArraySource, Source, Window, as_source
from entroseg.tiles import tiles

if TYPE_CHECKING:
    import pandas as pd

AnyModel = TypeVar("AnyModel", bound=Fitted)


class Segmentation(Generic[AnyModel]):
    """`labels` holds 1..K by ascending mean of the first band, and 0 outside `mask`.

    Training zones give their own numbers. `classes`, `memberships`, `uncertainty` and `trace` are
    computed on first use. No method changes a result: each gives a new one.
    """

    def __init__(
        self,
        model: AnyModel,
        source: ArraySource,
        shading: np.ndarray | None = None,
        header: Any = None,
        zones: Source | None = None,
    ) -> None:
        self.converged = model.converged
        self.stop_reason = model.stop_reason
        self.warnings = model.warnings
        self._kept, self._header, self._zones = source, header, zones
        self._shading = fit_shading(model, source) if shading is None else shading
        self._tiles = tiles(source.shape, model.settings.tile_size, bands=source.n_bands)
        self._unfinished = np.empty(source.shape, np.uint8)

        def label(window: Window) -> None:
            job = Labelling(model, source, window, self._shading, zones)
            self._unfinished[window] = job.solve()[0]

        map_threads(label, self._tiles)
        self._finish(model, None)

    def _finish(self, model: AnyModel, min_size: float | str | None) -> Self:
        legend = model.full_legend
        self.model, self.n_classes, self._min_size = model, len(legend.groups), min_size
        self.labels = legend.lookup[self._unfinished] if legend.merges else self._unfinished
        if min_size is not None:
            self.labels = in_memory().sieved(self._sample(), self.labels, min_size)
        for name in ("classes", "memberships", "uncertainty"):
            vars(self).pop(name, None)
        return self

    @property
    def _source(self) -> ArraySource:
        return self._kept.unchanged()

    def _sample(self) -> Any:
        sample = in_memory().ArraySample(self._source, self._header)
        sample.trained = self._zones
        return sample

    def with_classes(self, classes: int) -> Self:
        """The same image under another cut of the class tree, with no new search."""
        model = self.model.with_classes(classes)
        result = type(self)(model, self._source, self._shading, self._header, self._zones)
        return result._finish(model, self._min_size)

    def with_legend(self, legend: str | Path | Mapping[int, str | tuple[str, str]]) -> Self:
        """From an edited classes.csv, or from {label: name} or {label: (name, colour)}."""
        edited = self.model.full_legend.edited(in_memory().legend_entries(legend))
        return copy(self)._finish(replace(self.model, legend=edited), self._min_size)

    def merge(self, *labels: int | Sequence[int], name: str | None = None) -> Self:
        """These classes as one, which has the lowest of their labels."""
        group = np.unique(np.hstack([[], *labels])).astype(int).tolist()
        if len(group) < 2:
            raise InputError("Give two labels or more to merge.")
        name = name or self.model.full_legend.names.get(group[0]) or listed(group)
        return self.with_legend(dict.fromkeys(group, name))

    def with_min_size(self, min_size: float | str) -> Self:
        """Smaller regions join their neighbours: in pixels, or such as "0.5ha" or "30mm3"."""
        return copy(self)._finish(self.model, min_size)

    def save(self, folder: str | Path, **extras: Any) -> None:
        """Write the files of `entroseg segment`. The keywords are its extras, as polygons=True."""
        min_size = extras.pop("min_size", None)
        result = self if min_size is None else self.with_min_size(min_size)
        in_memory().save(
            Path(folder), result, self._sample(), self._shading, result._min_size, extras
        )

    @cached_property
    def classes(self) -> "pd.DataFrame":
        """The table of classes.csv."""
        return in_memory().table_of(self._sample(), self.labels, self.model.full_legend)

    def _repr_html_(self) -> str:
        return in_memory().html_of(
            self._sample(), self.labels, self.model.full_legend, self.classes
        )

    def __repr__(self) -> str:
        return f"Segmentation({self.n_classes} classes, shape {self.labels.shape})"

    def to_xarray(self, name: str = "labels") -> Any:
        """`labels`, `memberships` or `uncertainty` on the coordinates of an xarray image."""
        if self._kept.coordinates is None:
            raise InputError("The image was no xarray, so it has no coordinates.")
        return self._kept.coordinates.wrap(getattr(self, name), name)

    @cached_property
    def mask(self) -> np.ndarray:
        """The pixels that counted: unmasked and finite."""
        return self.labels > 0

    @cached_property
    def memberships(self) -> np.ndarray:
        """float32 (K, *shape): sums to 1 inside `mask`, and is 0 outside."""
        source, shares = self._source, np.empty((self.n_classes, *self.labels.shape), np.float32)

        def fill(window: Window) -> None:
            job = Labelling(self.model, source, window, self._shading, self._zones)
            shares[:, *window] = merged(np.asarray(job.solve(memberships=True)[1]), self.model)

        map_threads(fill, self._tiles)
        return shares

    @cached_property
    def uncertainty(self) -> np.ndarray:
        return uncertainty(self.memberships)

    @cached_property
    def trace(self) -> "pd.DataFrame":
        """One row per sweep and class: pixels, the three entropies in bits, and the energy."""
        return trace(self.model, self._source, self._shading, self._zones)


def uncertainty(memberships: np.ndarray) -> np.ndarray:
    """The memberships' entropy, from 0 (one class is certain) to 1 (all are equally likely)."""
    entropy = np.zeros(memberships.shape[1:], np.float32)
    for share in memberships:
        entropy -= share * np.log(np.maximum(share, np.float32(1e-30)))
    return (entropy / np.float32(np.log(max(len(memberships), 2)))).clip(0, 1)


def merged(memberships: np.ndarray, model: Fitted) -> np.ndarray:
    """The model's memberships as those of its legend's classes, by ascending label."""
    groups = model.full_legend.groups.values()
    places = [[model.labels.index(entry.label) for entry in group] for group in groups]
    if places == [[at] for at in range(len(memberships))]:
        return memberships
    return np.stack([memberships[group].sum(axis=0) for group in places])


def opened(
    image: Any, mask: Any, channel_axis: int | None, spacing: Sequence[float] | float | None
) -> tuple[ArraySource, Any]:
    """A user's array, file or `Image` as a source, with the header of its file."""
    first = image[0] if isinstance(image, list | tuple) and image else image
    array_mask, header = None if is_path(mask) else mask, None
    if is_path(first) or hasattr(type(image), "__dataclass_fields__"):
        source, header = in_memory().read_source(image, array_mask, channel_axis, spacing)
    else:
        source = as_source(image, array_mask, channel_axis, spacing)
    if is_path(mask):
        source = in_memory().ArraySample(source, header, mask=mask).array
    return source, header


def opened_zones(
    zones: Any, class_field: str | None, source: ArraySource, header: Any, model: Fitted | None
) -> tuple[ArraySource | None, Callable[[Fitted], Legend | None]]:
    """A user's zones as a source, and what gives a model that learns them its legend."""
    if is_path(zones):
        marks, legend_of = in_memory().read_zones(source, header, zones, class_field, model)
        return ArraySource(marks[None]), legend_of
    if zones is None:
        return None, lambda taught: taught.legend
    marks = source.coordinates.values_of(zones, "zones") if source.coordinates else zones
    return as_source(np.array(marks, subok=True), spacing=1), lambda taught: taught.legend


def is_path(given: Any) -> bool:
    return isinstance(given, str | PathLike)


def in_memory() -> Any:
    """The one door from fitting up to files and figures. Arrays alone never open it."""
    from entroseg.steps import in_memory

    return in_memory

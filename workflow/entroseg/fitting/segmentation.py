"""An image, labelled by a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack, cast

import numpy as np

from entroseg.classes.legend import Legend, Row
from entroseg.classes.table import listed
from entroseg.colours import hex_colour
from entroseg.errors import InputError
from entroseg.io.inputs import OpenedInputs
from entroseg.io.tables.legend import read_legend
from entroseg.io.tables.writer import Columns
from entroseg.prediction.labelling import Labelling
from entroseg.prediction.tile_loop import label_tiles, uncertainty
from entroseg.prediction.trace import Trace
from entroseg.results.class_table import class_table, with_partial_sizes
from entroseg.results.fraction_maps import Fractions
from entroseg.results.model_fit import ModelFit, model_fit, warnings_of
from entroseg.results.regions import check_extras, finished
from entroseg.settings import Extras, ExtrasKeywords
from entroseg.source import ArraySource, whole

if TYPE_CHECKING:
    import pandas as pd

    from entroseg.fitting.model import Model


class Segmentation:
    """The result of `segment` or `Model.apply`. No method changes it: each gives a new one.

    An array is labelled at once, and a file when its labels are first used or saved. The other
    arrays and tables are computed on first use.

    Attributes
    ----------
    model : Model
    n_classes : int
        K, after any merging.
    converged : bool
    stop_reason : str
        Those two tell how the fit ended.
    adaptation : dict
        The `gain` and `offset` of each band and the `pixel_ratio` that the model adapted to.

    Examples
    --------
    >>> import entroseg, skimage.data
    >>> result = entroseg.segment(skimage.data.camera(), 4)
    >>> result.memberships.shape
    (4, 512, 512)
    >>> result.merge(3, 4, name="sky").classes["label"].tolist()
    [1, 2, 3]
    >>> result.save("result", uncertainty=True)
    """

    def __init__(
        self,
        inputs: OpenedInputs,
        labelling: Labelling,
        min_size: float | str | None = None,
        unmerged: np.ndarray | None = None,
    ) -> None:
        self.model = cast("Model", labelling.model)
        self.n_classes = len(self.model.class_table.groups)
        self.converged, self.stop_reason, _ = self.model.predictor.ending
        self.adaptation = labelling.adaptation.summary()
        self._inputs, self._labelling, self._min_size = inputs, labelling, min_size
        self._unmerged = unmerged
        if not inputs.title:  # The array is the caller's, who may go on to change it.
            self._unmerged = self._labelled("labels")[0] if unmerged is None else unmerged
            _ = self._labels

    def __repr__(self) -> str:
        return f"Segmentation({self.n_classes} classes, shape {self._inputs.source.shape})"

    def _repr_html_(self) -> str:
        from entroseg.results.pictures import overview_html

        labels = ArraySource(self._labels[None])
        return overview_html(self._checked, labels, self.model.class_table, self._classes)

    @cached_property
    def labels(self) -> np.ndarray:
        """uint8, in the image's spatial shape, and 0 where masked or unclassified.

        They are 1 to K by ascending mean of the first band, or the numbers of the training zones.
        """
        return self._inputs.turn.undone(self._labels)

    @cached_property
    def _labels(self) -> np.ndarray:
        """On the grid of the inputs, where a map is north up."""
        labels = finished(self._own_labels, self.model.class_table, self._min_size, self._inputs)
        return labels.read(whole(labels.shape))[0][0]

    @cached_property
    def mask(self) -> np.ndarray:
        """bool, in the image's spatial shape: the pixels that were unmasked and finite."""
        if not self._fit.unclassified_pixels:
            return self.labels > 0
        valid = self._checked.source.read(whole(self._labels.shape))[1]
        return self._inputs.turn.undone(
            np.ones(self._labels.shape, bool) if valid is None else valid
        )

    @property
    def unclassified(self) -> np.ndarray:
        """bool, in the image's spatial shape: the pixels that count, but resemble no class."""
        return self.mask & (self.labels == 0)

    @property
    def misfit(self) -> float | None:
        """How poorly the model fits this image, in nats: 0 on its own, and poor above 0.14."""
        return self._fit.misfit

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(warnings_of(self.model, self._fit, self._inputs))

    @cached_property
    def memberships(self) -> np.ndarray:
        """float32 (K, *shape), which sum to 1 inside `mask` and are 0 outside."""
        self._inputs.check_unchanged()
        return self._inputs.turn.undone(self._labelled("memberships", self.n_classes, np.float32))

    @cached_property
    def fractions(self) -> np.ndarray:
        """float32 (K, *shape): how much of each pixel each class fills. Only borders are mixed."""
        planes = np.empty((self.n_classes, *self._labels.shape), np.float32)
        for window in self._labelling.windows:
            planes[:, *window] = self._fractions.of(window, range(self.n_classes))
        return self._inputs.turn.undone(planes)

    @cached_property
    def partial_volumes(self) -> "pd.DataFrame":
        """`classes`, with the sizes by `fractions` beside the counted ones."""
        return _frame(with_partial_sizes(self._classes, self._fractions, self._checked.image))

    @cached_property
    def _fractions(self) -> Fractions:
        self._inputs.check_unchanged()
        return Fractions(self._labelling, self._own_labels)

    @cached_property
    def uncertainty(self) -> np.ndarray:
        """float32, in the image's spatial shape: the memberships' entropy, from 0 (sure) to 1."""
        return uncertainty(self.memberships)

    @cached_property
    def classes(self) -> "pd.DataFrame":
        """The table of classes.csv, with a row for each class."""
        return _frame(self._classes)

    @cached_property
    def _classes(self) -> Columns:
        labels = ArraySource(self._labels[None])
        return class_table(self._checked, labels, self.model.class_table)[0]

    @cached_property
    def trace(self) -> "pd.DataFrame":
        """One row per sweep and class: pixels, the three entropies in bits, and the energy."""
        return _frame(self._trace.columns())

    @property
    def settled_at(self) -> int | None:
        """With `stop="entropy"`, the sweep at which the entropies settled, if they did."""
        return self._trace.settled_at

    def with_classes(self, classes: int) -> Self:
        """The same image under another cut of the class tree, with no new search."""
        labelling = replace(self._labelling, model=self.model.with_classes(classes))
        return type(self)(self._checked, labelling, self._min_size)

    def with_beta(self, beta: float) -> Self:
        """The same image and classes under another weight of the neighbours."""
        labelling = replace(self._labelling, model=self.model.with_beta(beta))
        return type(self)(self._checked, labelling, self._min_size)

    def with_legend(self, legend: str | Path | Mapping[Any, str | tuple[str, str]]) -> Self:
        """With names and colours: an edited classes.csv, {label: name} or {label: (name, colour)}.

        Classes of one name are merged. A class's code or name in the zones serves as its label.
        """
        if isinstance(legend, Mapping):
            pairs = {k: (own, "") if isinstance(own, str) else own for k, own in legend.items()}
            rows = (Row.of(key, name, hex_colour(colour)) for key, (name, colour) in pairs.items())
            given = Legend(tuple(rows))
        else:
            given = read_legend(Path(legend))
        table = given.applied_to(self.model.class_table, absent=self._inputs.zone_classes)
        model = self.model.with_class_table(table)
        labelling = replace(self._labelling, model=model)
        return type(self)(self._inputs, labelling, self._min_size, self._unmerged)

    def merge(self, *labels: int | Sequence[int], name: str | None = None) -> Self:
        """With these classes as one, which has the lowest of their labels."""
        group = np.unique(np.hstack([[], *labels])).astype(int).tolist()
        if len(group) < 2:
            raise InputError("Give two labels or more to merge.")
        name = name or self.model.class_table.names.get(group[0]) or listed(group)
        return self.with_legend(dict.fromkeys(group, name))

    def with_min_size(self, min_size: float | str) -> Self:
        """With smaller regions joined to their neighbours: in pixels, or as "0.5ha" or "30mm3"."""
        check_extras(self._inputs.image, Extras(min_size=min_size))
        return type(self)(self._inputs, self._labelling, min_size, self._unmerged)

    def save(self, folder: str | Path, **extras: Unpack[ExtrasKeywords]) -> None:
        """Write the files of `entroseg segment`. A file is labelled and written by tiles.

        Parameters
        ----------
        folder
            It is made if need be. An earlier result in it is replaced.
        **extras
            The command's optional outputs, such as `polygons=True` or `min_size="0.5ha"`.
        """
        from entroseg.results.files import held_folder, write_result

        chosen = Extras(**extras)
        chosen = replace(chosen, min_size=self._min_size) if chosen.min_size is None else chosen
        known = {} if self._unmerged is None else {"labels": [ArraySource(self._unmerged[None])]}
        with held_folder(Path(folder), self._checked, chosen) as held:
            write_result(held, self._inputs, self._labelling, chosen, known, self._trace)

    def to_xarray(self, name: str = "labels") -> Any:
        """A map, such as `labels` or `memberships`, on the coordinates of an xarray image."""
        if self._inputs.coordinates is None:
            raise InputError("The image was no xarray, so it has no coordinates.")
        labels = list(self.model.class_table.groups)
        return self._inputs.coordinates.wrap(getattr(self, name), name, labels)

    @property
    def _own_labels(self) -> ArraySource:
        """The model's, before the legend and the minimum size."""
        if self._unmerged is None:
            self._inputs.check_unchanged()
            self._unmerged = self._labelled("labels")[0]
        return ArraySource(self._unmerged[None])

    @cached_property
    def _fit(self) -> ModelFit:
        return model_fit(self._labelling, lambda: self._own_labels)

    @property
    def _checked(self) -> OpenedInputs:
        self._inputs.check_unchanged()
        return self._inputs

    @cached_property
    def _trace(self) -> Trace:
        self._inputs.check_unchanged()
        return Trace(self._labelling)

    def _labelled(self, name: str, count: int = 1, dtype: type = np.uint8) -> np.ndarray:
        planes: np.ndarray = np.empty((count, *self._inputs.source.shape), dtype)
        label_tiles(self._labelling, {name: list(planes)})
        return planes


def _frame(table: Columns) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(table)

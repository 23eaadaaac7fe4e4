"""How well a model fits the image that it has labelled."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from entroseg.compiled.threads import each_tile
from entroseg.io.inputs import OpenedInputs
from entroseg.measure.statistics import class_sizes
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.labelling import Labelling
from entroseg.prediction.misfit import fit_warnings, misfit
from entroseg.source import Source, Window
from entroseg.tiles import light_tiles


class ModelFit(NamedTuple):
    misfit: float | None
    unclassified_pixels: int
    warnings: list[str]


def model_fit(labelling: Labelling, get_labels: Callable[[], Source]) -> ModelFit:
    """`get_labels` gives the model's own, and is called only if they are needed."""
    if labelling.adaptation.divergence == 0 and not labelling.adaptation.unknown_to:
        return ModelFit(0.0, 0, [])  # It was fitted on this image.
    labels = get_labels()

    def count(window: Window) -> np.ndarray:
        found = labels.read(window)[0][0]
        sizes, counted = class_sizes(found, max(labelling.model.labels)), found.size
        if sizes.sum() < found.size and (valid := labelling.source.read(window)[1]) is not None:
            counted = np.count_nonzero(valid)
        return np.r_[counted - sizes.sum(), sizes]

    windows = light_tiles(labels.shape, labelling.source.n_bands)
    pixels = np.sum(list(each_tile(count, windows, "Counting classes")), axis=0)
    found, unclassified = misfit(labelling, pixels), int(pixels[0])
    return ModelFit(found, unclassified, fit_warnings(found, pixels[1:].sum(), unclassified))


def warnings_of(model: Fitted, fit: ModelFit, inputs: OpenedInputs) -> list[str]:
    lost = inputs.lost_classes(model.class_table)
    return [*fit.warnings, *model.predictor.ending.warnings, *inputs.warnings, *lost]

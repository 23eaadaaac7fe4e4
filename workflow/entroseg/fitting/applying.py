"""A model from elsewhere, made ready for one image: adapted, checked, and corrected by zones."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from entroseg.adaptation.adapted import Adaptation, adapt_to
from entroseg.adaptation.blocks import Blocks
from entroseg.adaptation.exposure import Exposure
from entroseg.classes.table import ClassTable
from entroseg.errors import InputError
from entroseg.io.inputs import OpenedInputs
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.labelling import Labelling, fit_bias_field
from entroseg.prediction.storage import read_model
from entroseg.settings import Settings
from entroseg.supervised.correction import corrected

# An exposure that leaves fewer nats is an exact conversion, as of decibels to stored integers.
_EXACT = 0.1


def apply_model(model: Fitted, inputs: OpenedInputs, title: str = "the model") -> Labelling:
    inputs.match_bands(model.n_bands, title)
    table, legend = model.class_table, inputs.legend
    if inputs.zones:  # They may use the names and merges of the legend that comes with them.
        table = legend.known_to(table).applied_to(table)
        model = model.with_class_table(table)
        table = table.including(legend.numbering(inputs.zone_classes))
    inputs.use_classes(table)
    inputs.load(model.settings, model)
    if inputs.preparation.teaches_fill:
        model = replace(model, settings=replace(model.settings, fill="off"), fill=None)
    if model.predictor.needs_volume and len(inputs.source.shape) == 2:
        raise InputError("The model knows the textures of a volume, but the image has two axes.")
    adaptation, blocks = adapted(model, inputs)
    whole = replace(adaptation, unknown_to=None)
    if model.training_range:
        exposure = adaptation.exposure or Exposure.unchanged(model.n_bands)
        is_bytes = inputs.image.dtype == np.uint8 and not exposure.changes
        pixels, bands = exposure.applied(blocks.pixels), model.features.bands
        if exposure.changes and (adaptation.divergence or 0) > _EXACT:
            model.training_range.check_scale(blocks.pixels, bands)
        model.training_range.check(pixels, bands, is_bytes, only_units=bool(model.reference))
    field = fit_bias_field(model, adaptation.source(inputs.source))
    if inputs.zones:
        model = corrected(Labelling(model, inputs.source, field, None, whole), inputs.zones, blocks)
        adaptation = adapted(model, inputs)[0]
        table = ClassTable.of(model.labels, table).as_zones()
    model = model.with_class_table(legend.applied_to(table, absent=inputs.zone_classes))
    inputs.use_classes(model.class_table)
    return Labelling(model, inputs.source, field, inputs.trained, adaptation)


def adapted(model: Fitted, inputs: OpenedInputs) -> tuple[Adaptation, Blocks]:
    order = model.band_order(inputs.image.band_names, inputs.bands_by_number)
    if model.reference is None and model.settings.adapt == "on":
        raise InputError(
            "The model is of release 0.2 or earlier, or of too small an image to adapt."
        )
    return adapt_to(model.reference, inputs.source, model.settings.adapt, order, inputs.metres)


def saved_model(path: Path, inputs: OpenedInputs, settings: Settings) -> Fitted:
    """With those of the settings that need no new fit."""
    model = read_model(path).adapting(None if settings.adapt == "auto" else settings.adapt)
    if settings.classes not in ("auto", model.settings.classes):
        model = model.with_classes(settings.classes)
        inputs.legend.check_count(model.class_table, is_searched=False)
    return model if settings.beta is None else model.with_beta(settings.beta)

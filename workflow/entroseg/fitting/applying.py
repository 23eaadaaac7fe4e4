"""A model from elsewhere, made ready for one image: checked, and corrected by the image's zones."""

from dataclasses import replace

from entroseg.classes.table import ClassTable
from entroseg.io.inputs import OpenedInputs
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.labelling import Labelling, check_image, fit_bias_field
from entroseg.supervised.correction import corrected


def apply_model(model: Fitted, inputs: OpenedInputs, title: str = "the model") -> Labelling:
    inputs.match_bands(model.n_bands, title)
    model = model.for_bands(inputs.image.band_names, inputs.bands_by_number)
    table, legend = model.class_table, inputs.legend
    if inputs.zones:  # They may use the names and merges of the legend that comes with them.
        table = legend.known_to(table).applied_to(table)
        model = model.with_class_table(table)
        table = table.including(legend.numbering(inputs.zone_classes))
    inputs.use_classes(table)
    inputs.load(model.settings, model)
    if inputs.teaches_fill:
        model = replace(model, settings=replace(model.settings, fill="off"), fill=None)
    check_image(model, inputs.source)
    labelling = Labelling(model, inputs.source, fit_bias_field(model, inputs.source))
    if inputs.zones:
        model = corrected(labelling, inputs.zones)
        table = ClassTable.of(model.labels, table).as_zones()
    model = model.with_class_table(legend.applied_to(table, absent=inputs.zone_classes))
    inputs.use_classes(model.class_table)
    return replace(labelling, model=model, zones=inputs.trained)

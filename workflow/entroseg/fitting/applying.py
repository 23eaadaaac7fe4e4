"""A model from elsewhere, made ready for one image: checked, and corrected by the image's zones."""

from dataclasses import replace

from entroseg.fitting.legends import final_legend, name_zones
from entroseg.io.inputs import OpenedInputs
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.labelling import Labelling, check_image, fit_bias_field
from entroseg.supervised.correction import corrected


def apply_model(model: Fitted, inputs: OpenedInputs, title: str = "the model") -> Labelling:
    inputs.match_bands(model.n_bands, title)
    model = model.for_bands(inputs.image.band_names, inputs.bands_by_number)
    if inputs.zones:  # They may use the names and merges of the legend that comes with them.
        edits = [edit for edit in inputs.edits if edit.label in model.labels]
        model = replace(model, legend=model.full_legend.edited(edits))
    names = name_zones([inputs], model)
    inputs.load()
    check_image(model, inputs.source)
    labelling = Labelling(model, inputs.source, fit_bias_field(model, inputs.source))
    if inputs.zones:
        model = corrected(labelling, inputs.zones)
    model = replace(model, legend=final_legend(model, names, inputs))
    return replace(labelling, model=model, zones=inputs.trained)

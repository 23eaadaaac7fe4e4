"""From the names of an image and its files to the opened inputs."""

from pathlib import Path

from entroseg.classes.fields import MissingFieldError
from entroseg.classes.table import name_key
from entroseg.errors import InputError
from entroseg.io.image_file import ImageFile
from entroseg.io.inputs import OpenedInputs
from entroseg.io.read import open_image
from entroseg.io.windows import Scratch
from entroseg.steps.request import Inputs


def open_inputs(given: Inputs, scratch: Scratch) -> OpenedInputs:
    image = open_image(given.images, scratch=scratch, **given.reading)
    return with_companions(image, given, scratch)


def with_companions(image: ImageFile, given: Inputs, scratch: Scratch) -> OpenedInputs:
    inputs = OpenedInputs(image, scratch)
    options = {name: value for name, value in vars(given).items() if name not in given.files}
    inputs.name_image(given.images, options)
    if given.mask:
        inputs.add_mask(given.mask, given.mask_exclude or (), given.mask_layer)
    if given.truth:
        _add_truth(inputs, given, given.truth)
    if path := given.zones or given.trained_on:
        role = "zones" if given.zones else "trained_on"
        inputs.add_zones(path, given.zones_layer, given.class_field, role)
    if given.legend:
        inputs.add_legend(given.legend)
    if given.model:
        if not given.model.is_file():
            raise InputError(f"{given.model}: No such file.")
        inputs.files.add("model", given.model)
    return inputs


def _add_truth(inputs: OpenedInputs, given: Inputs, path: Path) -> None:
    """Its field is by default the zones'. Points that were drawn for checking have `class`."""
    layer, ignore = given.truth_layer, given.truth_ignore
    try:
        inputs.add_truth(path, layer, given.truth_field or given.class_field, ignore)
    except MissingFieldError as lack:
        if given.truth_field or "class" not in map(name_key, lack.fields):
            raise InputError(f"{lack} --truth-field names the truth's.") from None
        inputs.add_truth(path, layer, "class", ignore)

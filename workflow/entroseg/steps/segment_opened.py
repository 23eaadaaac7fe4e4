"""An opened image to its results: its model, and then its labels and files."""

from pathlib import Path
from typing import Any

from entroseg.compiled.threads import meanwhile
from entroseg.figures.thumbnails import Preview
from entroseg.fitting.applying import apply_model, saved_model
from entroseg.io.inputs import OpenedInputs
from entroseg.prediction.labelling import Labelling
from entroseg.prediction.trace import Trace
from entroseg.results.files import held_folder, write_result
from entroseg.settings import Extras, Settings
from entroseg.steps.budget import fitting_budget, labelling_budget, reading_budget


def segment_opened(
    inputs: OpenedInputs,
    out: Path,
    settings: Settings,
    extras: Extras,
    memory: int | None,
    preview: Preview | None,
) -> dict[str, Any]:
    inputs.memory = memory
    with held_folder(out, inputs, extras) as folder:
        # A fit, and the loading of a model or of kernels, each leave threads idle.
        with reading_budget(memory, inputs.image), meanwhile(inputs.image.decoding_tasks()):
            labelling = prepare(inputs, settings, memory)
        budget = labelling_budget(memory, inputs.image, labelling.model)
        with budget, meanwhile([inputs.files.provenance]):
            return write_result(folder, inputs, labelling, extras, {}, Trace(labelling), preview)


def prepare(inputs: OpenedInputs, settings: Settings, memory: int | None) -> Labelling:
    """Fit a model to the image, or apply the saved one."""
    if (path := inputs.paths.get("model")) is None:
        from entroseg.fitting.new_model import fit_image

        inputs.check_not_empty()
        with fitting_budget(memory, [inputs], settings):
            return fit_image(inputs, settings)
    model = saved_model(path, inputs, settings)
    with labelling_budget(memory, inputs.image, model):
        return apply_model(model, inputs, f"the model {path}")

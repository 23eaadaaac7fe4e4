"""One image to its results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from entroseg.compiled.threads import meanwhile
from entroseg.fitting.applying import apply_model, saved_model
from entroseg.fitting.new_model import fit_image
from entroseg.io.inputs import OpenedInputs
from entroseg.io.windows import Scratch
from entroseg.prediction.labelling import Labelling
from entroseg.prediction.trace import Trace
from entroseg.results.files import held_folder, write_result
from entroseg.results.tree_preview import Preview
from entroseg.settings import Extras, Settings
from entroseg.steps.budget import fitting_budget, labelling_budget, reading_budget
from entroseg.steps.opening import open_inputs
from entroseg.steps.request import DEFAULTS, NO_EXTRAS, Inputs


def segment_image(
    inputs: Inputs,
    out: str | Path,
    settings: Settings = DEFAULTS,
    extras: Extras = NO_EXTRAS,
    *,
    memory: int | None = None,
    tree: Preview | None = None,
) -> dict[str, Any]:
    """Write an image's results to the folder `out`, and return its summary.

    `memory`, in bytes, decides how many tiles are worked on at once, and never the results. A saved
    model in `inputs` brings its own settings, but `classes`, `beta` and `adapt` may change.
    `tree` asks for a preview of the class tree.
    """
    opened = open_inputs(inputs, Scratch(Path(out)))
    opened.memory = memory
    with held_folder(Path(out), opened, extras) as folder:
        # The fit, or the loading of a model, keeps only one thread busy.
        with reading_budget(memory, opened.image), meanwhile(_reading_tasks(opened)):
            labelling = prepare(opened, settings, memory)
        with labelling_budget(memory, opened.image, labelling.model):
            return write_result(folder, opened, labelling, extras, {}, Trace(labelling), tree)


def _reading_tasks(inputs: OpenedInputs) -> list[Callable[[], object]]:
    return [*inputs.image.decoding_tasks(), inputs.files.provenance]


def prepare(inputs: OpenedInputs, settings: Settings, memory: int | None) -> Labelling:
    """Fit a model to the image, or apply the saved one."""
    if (path := inputs.paths.get("model")) is None:
        inputs.check_not_empty()
        with fitting_budget(memory, [inputs], settings):
            return fit_image(inputs, settings)
    model = saved_model(path, inputs, settings)
    with labelling_budget(memory, inputs.image, model):
        return apply_model(model, inputs, f"the model {path}")

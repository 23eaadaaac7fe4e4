"""One model for a batch or a film. Samples that cannot take part fail later, with their cause."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from entroseg.batch.job import Task, read_job
from entroseg.errors import InputError
from entroseg.fitting.applying import apply_model, saved_model
from entroseg.fitting.new_model import common_bands, fit_batch, in_band_order
from entroseg.io.atomic import write_text
from entroseg.io.inputs import OpenedInputs
from entroseg.io.windows import Scratch
from entroseg.pipeline.folder import note_written
from entroseg.pipeline.records import read_record
from entroseg.prediction.storage import to_json
from entroseg.settings import Settings
from entroseg.steps.budget import fitting_budget, labelling_budget
from entroseg.steps.opening import open_inputs
from entroseg.steps.request import Inputs
from entroseg.tiles import tiles

_OTHER_SCALE = 4


def fit_shared_model(*, job: Path, model: Path) -> None:
    tasks = read_job(job, None)
    inputs = [task.inputs for task in tasks if not task.refusal]
    if not read_record(job)["shared_legend"]:
        inputs = [replace(each, legend=None) for each in inputs]
    settings, memory = tasks[0].settings, tasks[0].memory
    try:
        _fit_and_save(inputs, model, settings, memory)
    except InputError:
        usable = _usable(inputs, model.parent)
        if len(usable) in (0, len(inputs)):
            raise
        _fit_and_save(usable, model, settings, memory)
    note_written(model.parent, model.name)


def teach_film(task: Task) -> None:
    """The first job to need a film's model fits it, and the others wait."""
    if task.teachers and (path := task.inputs.model):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                _fit_and_save(task.teachers, path, task.settings, task.memory)


def _fit_and_save(batch: list[Inputs], path: Path, settings: Settings, memory: int | None) -> None:
    """A saved model is corrected by each painted sample in turn."""
    scratch, batch = Scratch(path.parent), [replace(each, truth=None) for each in batch]
    if saved := batch[0].model:
        model = None
        for inputs in [each for each in batch if each.zones] or batch[:1]:
            opened = open_inputs(inputs, scratch)
            with opened.named_in_errors():
                model = model or saved_model(saved, opened, settings)
                with labelling_budget(memory, opened.image, model):
                    model = apply_model(model, opened, f"the model {saved}").model
        assert model is not None
    else:
        images = _of_one_depth([open_inputs(inputs, scratch) for inputs in batch])
        with fitting_budget(memory, images, settings):
            model = fit_batch(images, settings)
    write_text(path, to_json(model))


def _of_one_depth(batch: list[OpenedInputs]) -> list[OpenedInputs]:
    """Without the unpainted images of a rarer number type whose values are on another scale."""
    types = Counter(inputs.image.dtype for inputs in batch)
    if len(types) == 1:
        return batch

    def largest(inputs: OpenedInputs) -> float:
        windows = tiles(inputs.image.shape, bands=inputs.image.n_bands)
        parts = map(inputs.source.read, windows[:: 1 + len(windows) // 8])
        return max(
            abs(p[:, ... if m is None else m].astype(float)).max(initial=0) for p, m in parts
        )

    usual = types.most_common(1)[0][0]
    tops = [
        largest(inputs) for inputs in [each for each in batch if each.image.dtype == usual][:20]
    ]
    low, high = min(filter(None, tops), default=0) / _OTHER_SCALE, max(tops) * _OTHER_SCALE
    return [i for i in batch if i.image.dtype == usual or i.zones or low <= largest(i) <= high]


def _usable(batch: list[Inputs], scratch: Path) -> list[Inputs]:
    """The samples that can be read to their end, and have the commonest bands."""
    opened: dict[int, OpenedInputs] = {}
    shared = Scratch(scratch)
    for index, inputs in enumerate(batch):
        with _left_out():
            sample = open_inputs(inputs, shared)
            for window in tiles(sample.source.shape, bands=sample.source.n_bands):
                for source in filter(None, (sample.source, sample.zones)):
                    source.read(window)
            sample.check_not_empty()
            opened[index] = sample
    counts = Counter(sample.image.n_bands for sample in opened.values())
    names, usable = common_bands(list(opened.values())), []
    for index, sample in opened.items():
        with _left_out():
            sample.match_bands(counts.most_common(1)[0][0], "the batch")
            in_band_order(sample, names)
            usable.append(batch[index])
    return usable


@contextmanager
def _left_out() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        logging.getLogger("entroseg").info("Left out of the fit: %s", error)

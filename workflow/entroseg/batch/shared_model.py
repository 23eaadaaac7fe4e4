"""One model for a whole batch. Samples that cannot take part fail later, each with its cause."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from entroseg.batch.job import read_job
from entroseg.errors import InputError
from entroseg.fitting.new_model import common_bands, fit_batch, in_band_order
from entroseg.io.atomic import write_text
from entroseg.io.inputs import OpenedInputs
from entroseg.io.windows import Scratch
from entroseg.pipeline.folder import note_written
from entroseg.pipeline.records import read_record
from entroseg.prediction.storage import to_json
from entroseg.settings import Settings
from entroseg.steps.budget import fitting_budget
from entroseg.steps.opening import open_inputs
from entroseg.steps.request import Inputs
from entroseg.tiles import tiles


def fit_shared_model(*, job: Path, model: Path) -> None:
    tasks = read_job(job, None)
    inputs = [replace(task.inputs, truth=None) for task in tasks if not task.refusal]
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


def _fit_and_save(batch: list[Inputs], path: Path, settings: Settings, memory: int | None) -> None:
    scratch = Scratch(path.parent)
    opened = [open_inputs(inputs, scratch) for inputs in batch]
    with fitting_budget(memory, opened, settings):
        write_text(path, to_json(fit_batch(opened, settings)))
    note_written(path.parent, path.name)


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

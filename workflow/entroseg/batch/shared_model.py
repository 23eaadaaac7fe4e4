"""One model for a whole batch. Samples that cannot take part fail later, each with its cause."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

from entroseg.batch.job import read_job
from entroseg.errors import InputError
from entroseg.fitting.image_model import fit_batch
from entroseg.io.inputs import Sample
from entroseg.io.windows import Scratch
from entroseg.steps.request import Inputs
from entroseg.tiles import tiles


def fit_shared_model(*, job: Path, model: Path) -> None:
    tasks = read_job(job, None)
    inputs = [replace(task.inputs, truth=None, legend=None) for task in tasks if not task.refusal]
    settings, memory = tasks[0].settings, tasks[0].memory
    try:
        fit_batch(inputs, model, settings, memory=memory)
    except InputError:
        usable = _usable(inputs, model.parent)
        if len(usable) in (0, len(inputs)):
            raise
        fit_batch(usable, model, settings, memory=memory)


def _usable(batch: list[Inputs], scratch: Path) -> list[Inputs]:
    """The samples that can be read to their end, and have the commonest number of bands."""
    bands: dict[int, tuple[int, int]] = {}
    for index, inputs in enumerate(batch):
        try:
            sample = Sample(inputs, Scratch(scratch))
            for window in tiles(sample.source.shape, bands=sample.source.n_bands):
                for source in filter(None, (sample.source, sample.zones)):
                    source.read(window)
            sample.check_not_empty()
            bands[index] = sample.image.n_bands, sample.image.max_bands
        except InputError as error:
            logging.getLogger("entroseg").info("Left out of the fit: %s", error)
    commonest = Counter(count for count, _ in bands.values()).most_common(1)
    return [batch[index] for index, counts in bands.items() if commonest[0][0] in counts]

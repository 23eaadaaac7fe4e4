"""The jobs that share a huge image. `segment_samples` assembles their parts."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from entroseg.batch.job import read_job
from entroseg.batch.shared_model import teach_film
from entroseg.errors import InputError
from entroseg.pipeline.provenance import Provenance
from entroseg.steps.segment_in_parts import fit_stage, label_stage


def fit_huge_sample(*, job: Path, folder: Path, model: Path | None, fitted: Path) -> None:
    (task,) = read_job(job, model)
    with _stage(fitted):
        if task.forced or not Provenance(folder, model).is_finished(task.id, task.specification):
            teach_film(task)
            fit_stage(task.inputs, fitted, task.settings, memory=task.memory)


def label_tiles(
    *, job: Path, model: Path | None, fitted: Path, part: int, parts: int, labelled: Path
) -> None:
    (task,) = read_job(job, model)
    with _stage(labelled):
        if is_done(fitted):
            label_stage(task.inputs, fitted, labelled, part, parts, task.extras, memory=task.memory)


def is_done(stage: Path) -> bool:
    return any(not path.name.startswith(".") for path in stage.iterdir())


@contextmanager
def _stage(folder: Path) -> Iterator[None]:
    """A stage with nothing to do or a bad image stays empty, and the sample's last job says why."""
    with suppress(InputError):
        yield
    folder.mkdir(exist_ok=True)

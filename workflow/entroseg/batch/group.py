"""The samples that share a job. One that fails, or crashes its decoder, does not stop the rest."""

import logging
import math
import multiprocessing
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from entroseg.batch.huge_sample import is_done
from entroseg.batch.job import Task, read_job
from entroseg.batch.shared_model import teach_film
from entroseg.batch.thumbnails import SMALL_BATCH, preview_of
from entroseg.errors import EmptyImageError, InputError
from entroseg.figures.thumbnails import Preview
from entroseg.io.read import open_image
from entroseg.io.result_folder import SUMMARY, ResultFolder
from entroseg.pipeline.folder import stop_if_superseded, watch_for_a_newer_run
from entroseg.pipeline.provenance import Provenance
from entroseg.pipeline.records import write_record
from entroseg.results.masked import masked_size
from entroseg.steps.segment_image import segment_image
from entroseg.steps.segment_in_parts import assemble_stage

_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)
logger = logging.getLogger("entroseg")


def segment_samples(
    *, job: Path, folder: Path, model: Path | None, stages: list[Path], outcomes: Path
) -> None:
    """Bring each sample up to date. `stages` is a huge image's fit, then its labelled parts."""
    provenance, tasks = Provenance(folder, model), read_job(job, model)
    waiting = [t for t in tasks if t.forced or not provenance.is_finished(t.id, t.specification)]
    outdated = {
        t.id for t in waiting if not provenance.matches(provenance.read(t.id), t.specification)
    }
    for task in waiting:
        provenance.reopen(task.id)

    def fail(task: Task, error: str) -> None:
        logger.info("%s failed: %s", task.id, error)
        if task.id in outdated:
            _remove_result(provenance.results(task.id))
        provenance.write(task.id, task.specification, {}, error)

    def segment(task: Task) -> None:
        started = time.monotonic()
        try:
            preview = preview_of(folder, task.id)._replace(brief=task.among > SMALL_BATCH)
            summary = _segment(task, provenance.results(task.id), stages, preview)
        except (OSError, MemoryError):
            raise  # The machine's fault: the job fails, and can be tried again with more.
        except EmptyImageError:
            _remove_result(provenance.results(task.id))
            image = open_image(task.inputs.image, **task.inputs.reading)
            empty = masked_size(image, math.prod(image.shape))
            provenance.write(task.id, task.specification, {}, empty=empty)
        except InputError as error:
            fail(task, str(error))
        except Exception as error:
            logger.exception("%s:", task.id)
            fail(task, f"A fault in entroseg ({type(error).__name__}: {error}).")
        else:
            stop_if_superseded()
            provenance.write(task.id, task.specification, summary["files"])
            logger.info("%s took %.2f s.", task.id, time.monotonic() - started)

    while waiting:
        crash = _in_a_child(partial(_each, segment, waiting))
        waiting = [task for task in waiting if not provenance.read(task.id)]
        if crash and waiting:
            fail(waiting.pop(0), f"Reading or segmenting it crashed ({crash}).")
    records = {task.id: provenance.read(task.id) for task in tasks}
    write_record(outcomes, {id: r.get("error", r["digest"]) for id, r in records.items()}, indent=1)


def _segment(task: Task, out: Path, stages: list[Path], preview: Preview) -> dict[str, Any]:
    if task.refusal:
        raise InputError(task.refusal)
    teach_film(task)
    if stages and all(map(is_done, stages)):
        fitted, *parts = stages
        return assemble_stage(
            task.inputs, fitted, parts, out, task.extras, memory=task.memory, preview=preview
        )
    return segment_image(
        task.inputs, out, task.settings, task.extras, memory=task.memory, preview=preview
    )


def _each(function: Callable[[Task], None], tasks: list[Task]) -> None:
    for task in tasks:
        function(task)


def _in_a_child(work: Callable[[], None]) -> str | None:
    """Do `work` in a fork. Returns the signal's name if it crashed, and raises what it raised."""
    context = multiprocessing.get_context("fork")
    raised: Any = context.SimpleQueue()

    def guarded() -> None:
        watch_for_a_newer_run()
        try:
            work()
        except (OSError, MemoryError, KeyboardInterrupt) as error:
            raised.put(MemoryError("out of memory") if isinstance(error, MemoryError) else error)

    child = context.Process(target=guarded, daemon=True)
    child.start()
    child.join()
    if not raised.empty():
        raise raised.get()
    if child.exitcode and -child.exitcode in _CRASHES:
        return signal.Signals(-child.exitcode).name
    if child.exitcode:
        raise OSError(f"The job was killed (status {child.exitcode}), perhaps for its memory")
    return None


def _remove_result(out: Path) -> None:
    """Delete the outdated result of a sample that now fails."""
    with suppress(InputError, OSError):  # What the user has put or changed there stays.
        for name in [SUMMARY, *ResultFolder(out, ()).check([])]:
            (out / name).unlink(missing_ok=True)
        out.rmdir()

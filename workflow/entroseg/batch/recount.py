"""A batch's sample again, at another count of its class tree: what the report's slider shows."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from entroseg.batch.job import read_job
from entroseg.errors import InputError
from entroseg.pipeline.plan import JOBS
from entroseg.pipeline.records import read_record
from entroseg.steps.segment_image import segment_image


def recount(folder: Path, id: str, classes: int, out: Path) -> dict[str, Any]:
    """With the sample's own model, inputs and extras. What names a class is dropped."""
    if not (groups := read_record(folder / JOBS / "plan.json").get("groups")):
        raise InputError(f"{folder} is not the output folder of a batch: it has no {JOBS}.")
    name = next((name for name, group in groups.items() if id in group["ids"]), None)
    if name is None:
        raise InputError(f"The batch in {folder} has no sample with the id `{id}`.")
    if out.resolve().is_relative_to((folder / "samples").resolve()):
        raise InputError(f"{out} lies among the batch's own results. Choose another folder.")
    task = next(task for task in read_job(folder / JOBS / f"{name}.json", None) if task.id == id)
    inputs = replace(task.inputs, model=folder / "samples" / id / "model.json", legend=None)
    extras = replace(task.extras, split=None, regions=task.extras.lists_regions)
    settings = replace(task.settings, classes=classes)
    return segment_image(replace(inputs, zones=None), out, settings, extras, memory=task.memory)

"""The samples of one job, from the file that the plan wrote for it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from entroseg.pipeline.provenance import Specification
from entroseg.pipeline.records import read_record
from entroseg.settings import Extras, Settings
from entroseg.steps.request import Inputs

RESULT_FILES = (
    "(labels|memberships|uncertainty|classes|trace|model|overview|summary|confusion|accuracy"
    "|areas|bitonal|fractions|search|filters|schedules|schedule_curves|regions|bias_field|corrected)"
    r"\.(csv|json|png|tif|nii\.gz|txt|gpkg)"
)
"""A pattern of the files that a sample may have. Other names in its folder are the user's."""


@dataclass(frozen=True)
class Task:
    """One sample, as its job gets it."""

    id: str
    inputs: Inputs
    settings: Settings
    extras: Extras
    memory: int | None
    specification: Specification
    forced: bool
    """Whether Snakemake was told to redo it."""
    refusal: str | None
    """Why it cannot be part of this batch."""


def read_job(path: Path, model: Path | None) -> list[Task]:
    """With a shared `model`, the training zones have served in its fit."""
    job = read_record(path)

    def shared(inputs: dict[str, Any]) -> dict[str, Any]:
        """The fit has used the zones, and the legend if all samples have the same one."""
        if not model:
            return {}
        legend = None if job["shared_legend"] else inputs["legend"]
        return {"model": model, "zones": None, "trained_on": inputs["zones"], "legend": legend}

    return [
        Task(
            id,
            Inputs(**sample["inputs"] | shared(sample["inputs"])),
            Settings(**sample["specification"]["settings"]),
            Extras(**sample["specification"]["extras"]),
            job["memory"],
            sample["specification"],
            sample["forced"],
            sample["refusal"],
        )
        for id, sample in job["samples"].items()
    ]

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
    teachers: list[Inputs]
    """The painted frames of its film. The model in its `inputs` is yet to be learnt from them."""
    among: int
    """The number of samples in the batch."""


def read_job(path: Path, model: Path | None) -> list[Task]:
    """With a shared `model`, or a film's, the training zones have served in its fit."""
    job = read_record(path)
    films = {name: [Inputs(**each) for each in film] for name, film in job["films"].items()}

    def shared(sample: dict[str, Any]) -> dict[str, Any]:
        """The fit has used the zones, and the legend if all its samples have the same one."""
        inputs, film = sample["inputs"], sample["specification"].get("film")
        if not model and not film:
            return {}
        return {
            "model": model or path.parent.with_name("films") / film / "model.json",
            "zones": None,
            "trained_on": inputs["zones"] or inputs["trained_on"],
            "legend": None if film or job["shared_legend"] else inputs["legend"],
        }

    return [
        Task(
            id,
            Inputs(**sample["inputs"] | shared(sample)),
            Settings(**sample["specification"]["settings"]),
            Extras(**sample["specification"]["extras"]),
            job["memory"],
            sample["specification"],
            sample["forced"],
            sample["refusal"],
            films.get(sample["specification"].get("film"), []),
            job["batch_size"],
        )
        for id, sample in job["samples"].items()
    ]

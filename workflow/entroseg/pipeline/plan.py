"""A batch's plan: its jobs, the file that lists each one's samples, and which are finished."""

import math
import uuid
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from entroseg.errors import InputError
from entroseg.io.formats import zarr
from entroseg.pipeline.code_digest import code_of
from entroseg.pipeline.config import Config
from entroseg.pipeline.contents import Contents
from entroseg.pipeline.groups import Group, group_samples
from entroseg.pipeline.home import HOME
from entroseg.pipeline.provenance import Provenance, Specification
from entroseg.pipeline.records import STATE, digest_of, read_record, write_record
from entroseg.pipeline.samples import Sample

JOBS = f"{STATE}/jobs"
EVERY_SAMPLE = "everything"
"""The group of the job that fits a shared model."""


class Header(NamedTuple):
    """What the plan needs to know of an image."""

    values: int = 0
    tiles: int = 0
    labels: str = "labels.png"
    axes: int = 0


@dataclass
class Plan:
    groups: dict[str, Group]
    digests: dict[str, str]
    """By group, of all that decides its results."""
    # Only the process that makes the plan has the rest.
    samples: dict[str, Sample] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    """The name of each sample's label file."""
    unfinished: set[str] = field(default_factory=set)

    def group_of(self, id: str) -> str:
        if id not in self._groups_by_id:
            close = get_close_matches(id, self._groups_by_id, n=1, cutoff=0)
            raise InputError(f"The batch has no sample with the id `{id}`. One is `{close[0]}`.")
        return self._groups_by_id[id]

    @cached_property
    def _groups_by_id(self) -> dict[str, str]:
        return {id: name for name, group in self.groups.items() for id in group.ids}

    @cached_property
    def everything(self) -> Group:
        groups = self.groups.values()
        return Group([], sum(g.work for g in groups), max(g.largest for g in groups))

    def files_of(self, group: str) -> list[Path]:
        samples = [self.samples[id] for id in self.groups[group].ids if id in self.samples]
        return [path for sample in samples for path in sample.inputs.files.values()]


def read_plan(config: Config) -> Plan:
    """For a cluster's job, which must not scan the inputs again."""
    saved = read_record(config.output / JOBS / "plan.json")
    return Plan({name: Group(**group) for name, group in saved["groups"].items()}, saved["digests"])


def make_plan(config: Config, samples: dict[str, Sample], forced: set[str]) -> Plan:
    """Write the file of each job. The `forced` samples are redone even if finished."""
    contents = Contents(config.output / STATE / "contents.json")
    saved_model = next(iter(samples.values())).inputs.model if samples else None
    for sample in samples.values():
        _check(sample, config, saved_model)
    specifications = {id: specify(sample, contents) for id, sample in samples.items()}
    films = {} if config.shared_model else _films(samples, specifications, contents)
    headers = {
        id: header_of(sample, specifications[id], contents) for id, sample in samples.items()
    }
    contents.save()
    groups = group_samples(
        {id: header.values for id, header in headers.items()},
        {id: header.tiles for id, header in headers.items()},
        config.batch.job_megapixels * 1e6,
    )

    refusals = _of_other_axes(headers) if config.shared_model else {}
    legends = [list(each["files"].get("legend", {}).values()) for each in specifications.values()]
    shared_legend = legends[0] if all(each == legends[0] for each in legends) else []

    def write_job(name: str, ids: list[str]) -> None:
        listed = {
            id: {
                "inputs": vars(samples[id].inputs),
                "specification": specifications[id],
                "forced": id in forced,
                "refusal": refusals.get(id),
            }
            for id in ids
        }
        # Snakemake compares checksums too, so each run's file must differ from the last.
        job: dict[str, Any] = {
            "run": uuid.uuid4().hex,
            "memory": config.batch.budget,
            "batch_size": len(samples),
            "samples": listed,
        }
        taught = {specifications[id].get("film") for id in ids}
        job["films"] = {digest: teachers for digest, teachers in films.items() if digest in taught}
        job["shared_legend"] = bool(shared_legend)
        write_record(config.output / JOBS / f"{name}.json", job)

    digests = {}
    for name, group in groups.items():
        write_job(name, group.ids)
        digests[name] = digest_of({id: specifications[id] for id in group.ids})
    if config.shared_model:
        write_job(EVERY_SAMPLE, sorted(samples))
        fitted = [_of_the_fit(specifications[id]) for id in sorted(samples)]
        digests[EVERY_SAMPLE] = digest_of([*fitted, *shared_legend])
    saved = {"groups": {name: asdict(group) for name, group in groups.items()}, "digests": digests}
    write_record(config.output / JOBS / "plan.json", saved)
    write_record(config.output / JOBS / "listing.json", _listing(config, samples, contents))

    provenance = Provenance(config.output, config.shared_model)
    unfinished = {
        id for id in samples if id in forced or not provenance.is_finished(id, specifications[id])
    }
    return Plan(groups, digests, samples, {id: h.labels for id, h in headers.items()}, unfinished)


def specify(sample: Sample, contents: Contents) -> Specification:
    """Folders play no part, so that inputs can move."""
    files = sample.inputs.files
    return {
        "files": {role: contents.digests(path) for role, path in files.items()},
        "names": {role: path.name for role, path in files.items()},
        "reading": {key: value for key, value in vars(sample.inputs).items() if key not in files},
        "settings": vars(sample.settings),
        "extras": vars(sample.extras),
        # It imports all of `segment_opened` too.
        **code_of(
            "steps.segment_in_parts",
            zarr=any(map(zarr.is_store, files.values())),
            studies=bool(sample.extras.studies),
        ),
    }


def _films(
    samples: dict[str, Sample], specifications: dict[str, Specification], contents: Contents
) -> dict[str, list[dict[str, Any]]]:
    """The painted frames of each film, by the digest that its frames' specifications get."""
    films, digests = {}, dict[int, str]()
    for name, sample in samples.items():
        if teachers := sample.teachers:
            if id(teachers) not in digests:
                each = [specify(replace(sample, inputs=inputs), contents) for inputs in teachers]
                digests[id(teachers)] = digest_of([each, code_of("batch.shared_model")])
                films[digests[id(teachers)]] = [vars(inputs) for inputs in teachers]
            specifications[name]["film"] = digests[id(teachers)]
    return films


def header_of(sample: Sample, specification: Specification, contents: Contents) -> Header:
    def read() -> Header:
        from entroseg.io.read import open_image
        from entroseg.io.write import map_name
        from entroseg.tiles import tiles

        inputs = sample.inputs
        try:
            image = open_image(inputs.image, **inputs.reading)
        except Exception:  # The sample's own job reports the cause.
            return Header()
        windows = tiles(image.shape, sample.settings.tile_size, bands=image.max_bands)
        values = math.prod(image.shape) * image.max_bands
        # A folder cannot be a target, so the summary stands for labels in Zarr.
        labels = "summary.json" if image.geometry.kind == "zarr" else map_name("labels", image)
        return Header(values, len(windows), labels, len(image.shape))

    question = [specification["files"], specification["reading"], sample.settings.tile_size]
    return Header(*contents.remembered(question, read))


def _check(sample: Sample, config: Config, saved_model: Path | None) -> None:
    ours = [path.resolve() for path in (config.output / "samples", config.shared_model) if path]
    for path in sample.inputs.files.values():
        if any(map(path.resolve().is_relative_to, ours)):
            raise InputError(
                f"{path} is an input, but lies where this run writes its results. "
                "Copy it elsewhere, or choose another output folder."
            )
    if config.shared_model and (sample.inputs.model, sample.settings) != (
        saved_model,
        config.segmentation,
    ):
        raise InputError(
            f"{sample.origin or sample.inputs.title}: one model is fitted across the batch, "
            "so a sample cannot have its own settings or saved model."
        )
    is_taught = sample.inputs.model or sample.inputs.zones or sample.teachers
    if config.batch.change and not (config.shared_model or is_taught):
        raise InputError(
            f"{sample.origin or sample.inputs.title}: to compare dates, a label must mean the same "
            "in each. Give --shared-model, or --model."
        )


def _of_other_axes(headers: dict[str, Header]) -> dict[str, str]:
    """One model serves pictures or volumes, so the fewer of the two are refused."""
    counts = Counter(header.axes for header in headers.values())
    usual = 3 if counts[3] > counts[2] else 2
    return {
        id: f"It is {header.axes}-D, but the shared model is of the batch's {usual}-D images."
        for id, header in headers.items()
        if header.axes not in (0, usual)
    }


def _of_the_fit(specification: Specification) -> list[Any]:
    """The part that a shared model depends on."""
    later = ("truth", "legend")
    files = {k: found for k, found in specification["files"].items() if k not in later}
    reading = {k: v for k, v in specification["reading"].items() if not k.startswith(later)}
    return [files, reading, specification["settings"]]


def _listing(config: Config, samples: dict[str, Sample], contents: Contents) -> dict[str, Any]:
    """All that decides the summaries, besides the samples' results."""
    models = {sample.inputs.model for sample in samples.values()}
    applied = (config.output / "model.json").resolve() in {
        path.resolve() for path in models if path
    }
    return {
        "samples": [
            {"id": id, "name": sample.name, "notes": list(sample.notes.items())}
            | {"file": sample.inputs.images[0].name}
            for id, sample in samples.items()
        ],
        "model": "shared" if config.shared_model else "applied" if applied else None,
        "change": config.batch.change,
        "template": contents.digest(HOME / "workflow/report/batch.html"),
        **code_of("batch.summary"),
    }

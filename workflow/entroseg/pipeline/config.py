"""The config: config.yaml's defaults under the user's values, checked once."""

import json
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from entroseg.errors import InputError
from entroseg.io.atomic import write_text
from entroseg.io.tables.sheet import read_text
from entroseg.memory import parse_bytes
from entroseg.pipeline.experiments import Experiments
from entroseg.pipeline.home import HOME
from entroseg.pipeline.papers_config import PapersConfig
from entroseg.pipeline.section import Section, explain, plain_key, refuse_unknown
from entroseg.pipeline.values import located_all, typed
from entroseg.schema import fields_of
from entroseg.settings import Extras, Settings
from entroseg.steps.request import Inputs


def _mapping(given: Any) -> Mapping[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"Expected indented lines of `key: value`, not {given!r}.")
    return given


def _section_of(kind: type) -> BeforeValidator:
    """A section that mirrors a dataclass, which does its own checks."""
    return BeforeValidator(lambda given: kind(**typed(kind, _mapping(given))))


class Batch(Section):
    shared_model: bool
    """Fit one model across all samples, so that labels mean the same in each."""
    stack_folders: bool
    """Take the files of each folder as the slices or bands of one image."""
    change: bool
    """Compare the samples that lie on one grid, in their order: from-to tables and maps."""
    memory: str | None
    """Each job's budget, such as 2G. None sizes it from the image's header."""
    job_megapixels: float = Field(gt=0)
    """A larger image is labelled by several jobs."""

    @field_validator("memory", mode="before")
    @classmethod
    def _is_a_size(cls, memory: Any) -> str | None:
        return None if memory is None or not parse_bytes(str(memory)) else str(memory)

    @property
    def budget(self) -> int | None:
        """`memory`, in bytes."""
        return parse_bytes(self.memory) if self.memory else None


class Config(Section):
    """config.yaml, which explains every key."""

    version: Literal[1]
    """The version of this format."""
    output: Path
    """The folder of the results."""
    samples: list[Path]
    """Image files, folders and sample sheets to segment."""
    batch: Batch
    """How the samples become jobs."""
    inputs: dict[str, Any]
    """How each image is read, and the files that go with it."""
    segmentation: Annotated[Settings, _section_of(Settings)]
    extras: Annotated[Extras, _section_of(Extras)]
    experiments: Experiments
    """Methods to compare by entropy on your images."""
    papers: PapersConfig
    """The papers' experiments, which run when no image is named."""

    @property
    def is_of_the_papers(self) -> bool:
        return not self.samples and not self.experiments.images

    @property
    def shared_model(self) -> Path | None:
        return self.output / "model.json" if self.batch.shared_model else None

    def plain(self) -> dict[str, Any]:
        """As JSON holds it. pydantic's own form refuses a file name that is not UTF-8."""
        return json.loads(json.dumps(self.model_dump(), default=str))

    @model_validator(mode="before")
    @classmethod
    def _name_the_section(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """A key at the top that belongs in a section, however it is spelt."""
        homes = {
            name: section
            for section in ("segmentation", "inputs", "extras", "batch")
            if isinstance(given[section], Mapping)
            for name in given[section]
        }
        for key in given:
            close = get_close_matches(plain_key(key), [*cls.model_fields, *homes], n=1)
            if key not in cls.model_fields and close and close[0] in homes:
                name, section = close[0], homes[close[0]]
                raise InputError(
                    f"There is no setting `{key}`. Did you mean `{name}` under `{section}:`?"
                )
        return given

    @field_validator("version", mode="before")
    @classmethod
    def _is_known(cls, version: Any) -> int:
        if str(version) not in ("1", "1.0"):
            raise InputError(f"This release of entroseg reads version 1, not {version!r}.")
        return 1

    @field_validator("output")
    @classmethod
    def _locate_output(cls, output: Path, info: ValidationInfo) -> Path:
        return (info.context or Path()) / output.expanduser()

    @field_validator("samples", mode="before")
    @classmethod
    def _locate_samples(cls, given: Any, info: ValidationInfo) -> list[Path]:
        return located_all(given, info.context or Path())

    @field_validator("inputs", mode="before")
    @classmethod
    def _type_inputs(cls, given: Any, info: ValidationInfo) -> dict[str, Any]:
        refuse_unknown(_mapping(given), [name for name in fields_of(Inputs) if name != "image"])
        return typed(Inputs, given, info.context or Path())


def load_config(
    given: Mapping[str, Any], origin: str = "the config", folder: Path = Path()
) -> Config:
    """Check `given` over the defaults. Its relative paths start from `folder`."""
    try:
        values = merged(read_yaml(HOME / "config.yaml"), given)
        return Config.model_validate(values, context=folder)
    except ValidationError as error:
        raise InputError(f"In {origin}, {explain(error)}") from None


class _Loader(yaml.SafeLoader):
    """YAML keeps the last of two equal keys, and so would drop a setting unseen."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if plain_key(key.value) in seen:
                problem = f"`{key.value}` is set twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(plain_key(key.value))
        return super().construct_mapping(node, deep)


def save_config(config: Config) -> None:
    """Keep the resolved config beside the results, without the half that this run ignores."""
    of_images = {"batch", "inputs", "segmentation", "extras", "experiments"}
    unused = of_images if config.is_of_the_papers else {"papers"}
    values = {key: value for key, value in config.plain().items() if key not in ("output", *unused)}
    write_text(
        config.output / "provenance" / "config.yaml", yaml.safe_dump(values, sort_keys=False)
    )


def read_yaml(path: Path) -> Mapping[str, Any]:
    try:
        values = yaml.load(read_text(path), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path}: this is not a YAML config.") from None
    if not isinstance(values, Mapping | None):
        raise InputError(f"{path}: a config is lines of `key: value`.")
    return values or {}


def merged(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(defaults)
    for spelling, value in given.items():
        key = plain_key(spelling) if plain_key(spelling) in defaults else spelling
        if isinstance(defaults.get(key), Mapping) and isinstance(value, Mapping | None):
            value = merged(defaults[key], value or {})
        result[key] = value
    return result

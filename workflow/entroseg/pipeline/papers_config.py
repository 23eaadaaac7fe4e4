"""The settings of the papers' experiments. config.yaml explains each."""

from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from entroseg.errors import InputError
from entroseg.pipeline.section import Section
from entroseg.settings import MAX_CLASSES

FILTERS_OF_TABLE_1 = ("median3", "median5", "mean", "open_close", "nagao")

Grey = Annotated[float, Field(ge=0, le=255)]
Count = Annotated[int, Field(ge=1, le=MAX_CLASSES)]
_ASCENDING = AfterValidator(lambda values: tuple(sorted(set(values))))
Grid = Annotated[tuple[PositiveFloat, ...], Field(min_length=1), _ASCENDING]


class Text(Section):
    height: int = Field(ge=16, le=250)
    blur: NonNegativeFloat
    ink: Grey
    paper: Grey
    noise: NonNegativeFloat
    threshold: Grey
    seeds: PositiveInt
    other_scenes: PositiveInt

    @model_validator(mode="after")
    def _threshold_separates(self) -> Self:
        if not self.ink < self.threshold < self.paper:
            raise InputError("`threshold` must lie between `ink` and `paper`, the brighter.")
        return self


class Annealing(Section):
    beta: PositiveFloat
    temperatures: Grid
    decays: Annotated[tuple[Annotated[float, Field(gt=0, le=1)], ...], _ASCENDING]
    sweeps: PositiveInt
    zones: PositiveInt

    @model_validator(mode="after")
    def _holds_the_papers_schedules(self) -> Self:
        if not {4, 20} <= set(self.temperatures):
            raise InputError("`temperatures` must include the paper's 4 and 20.")
        if not {0.8, 0.9} <= set(self.decays):
            raise InputError("`decays` must include the paper's 0.8 and 0.9.")
        return self


class EntropyKl(Section):
    beta: NonNegativeFloat
    fuzziness: PositiveFloat
    initial_classes: Count
    max_classes: Count
    split_thresholds: Grid
    merge_thresholds: Grid

    @property
    def weights(self) -> dict[str, float]:
        return {"beta": self.beta, "fuzziness": self.fuzziness}


class Starts(Section):
    seeds: PositiveInt
    counts: Annotated[tuple[Count, ...], Field(min_length=1), _ASCENDING]


class PapersConfig(Section):
    """The `papers` section of config.yaml."""

    seed: int = Field(ge=0, lt=2**31)
    filters: tuple[Annotated[str, Field(pattern=r"^[a-z0-9_]+$")], ...]
    text: Text
    annealing: Annealing
    entropy_kl: EntropyKl
    starts: Starts

    @field_validator("filters")
    @classmethod
    def _holds_the_papers_filters(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not set(FILTERS_OF_TABLE_1) <= set(names):
            raise InputError(f"It must include the paper's {', '.join(FILTERS_OF_TABLE_1)}.")
        return tuple(dict.fromkeys(FILTERS_OF_TABLE_1 + names))

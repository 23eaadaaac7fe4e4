"""The settings of the papers' experiments."""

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
    """Of the font, in pixels."""
    blur: NonNegativeFloat
    """The deviation of the blur, in pixels."""
    ink: Grey
    """The ink's grey level."""
    paper: Grey
    """The paper's grey level."""
    noise: NonNegativeFloat
    """The deviation of the Gaussian noise."""
    threshold: Grey
    """The paper's sigma."""
    seeds: PositiveInt
    """The number of draws of the noise."""
    other_scenes: PositiveInt
    """How many other fonts, blurs and papers are fitted to the first row of Table 1."""

    @model_validator(mode="after")
    def _threshold_separates(self) -> Self:
        if not self.ink < self.threshold < self.paper:
            raise InputError("`threshold` must lie between `ink` and `paper`, the brighter.")
        return self


class Annealing(Section):
    beta: PositiveFloat
    """The weight of the neighbours."""
    temperatures: Grid
    """The initial temperatures T. They must include 4 and 20."""
    decays: Annotated[tuple[Annotated[float, Field(gt=0, le=1)], ...], _ASCENDING]
    """The decays p. They must include 0.8 and 0.9."""
    sweeps: PositiveInt
    """The length of each schedule."""
    zones: PositiveInt
    """Training squares per class."""

    @model_validator(mode="after")
    def _holds_the_papers_schedules(self) -> Self:
        if not {4, 20} <= set(self.temperatures):
            raise InputError("`temperatures` must include the paper's 4 and 20.")
        if not {0.8, 0.9} <= set(self.decays):
            raise InputError("`decays` must include the paper's 0.8 and 0.9.")
        return self


class EntropyKl(Section):
    beta: NonNegativeFloat
    """The weight of the neighbours."""
    fuzziness: PositiveFloat
    """Lambda."""
    initial_classes: Count
    """The classes of the first segmentation."""
    max_classes: Count
    """Where splitting stops."""
    split_thresholds: Grid
    """The theta_e tried on each scene."""
    merge_thresholds: Grid
    """The theta_d tried on each scene."""

    @property
    def weights(self) -> dict[str, float]:
        return {"beta": self.beta, "fuzziness": self.fuzziness}


class Starts(Section):
    seeds: PositiveInt
    """The number of seeds for each start."""
    counts: Annotated[tuple[Count, ...], Field(min_length=1), _ASCENDING]
    """The numbers of classes to start from."""


class PapersConfig(Section):
    """The `papers` section of config.yaml."""

    seed: int = Field(ge=0, lt=2**31)
    """The seed of everything random."""
    filters: tuple[Annotated[str, Field(pattern=r"^[a-z0-9_]+$")], ...]
    """The filters to compare. They must include the paper's five."""
    text: Text
    """The scene of Maitre's Table 1."""
    annealing: Annealing
    """Maitre's Figures 4 to 8."""
    entropy_kl: EntropyKl
    """Zhao's Figures 1 to 3."""
    starts: Starts
    """The mosaic from other starts."""

    @field_validator("filters")
    @classmethod
    def _holds_the_papers_filters(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not set(FILTERS_OF_TABLE_1) <= set(names):
            raise InputError(f"It must include the paper's {', '.join(FILTERS_OF_TABLE_1)}.")
        return tuple(dict.fromkeys(FILTERS_OF_TABLE_1 + names))

"""The choices of a segmentation: one list for the library, the commands and the config."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypedDict

from entroseg.schema import Positive, Range, Schema, Weight
from entroseg.sizes import Size

MAX_CLASSES = 64
Count = Annotated[int, Range(1, MAX_CLASSES)]
SolverName = Literal["mean-field", "anneal", "icm", "relaxation", "hmrf-fcm"]


WITH_A_MODEL = ("classes", "beta", "adapt")
"""The settings that need no new fit. A saved model brings its own for the others."""


@dataclass(frozen=True, kw_only=True)
class Settings(Schema):
    """How to segment. Every default adapts to the image.

    Each field is a keyword of `segment` and `fit`, an option of the commands and a key of the
    config. A value out of range, or a misspelt name, is an `InputError`.

    Examples
    --------
    >>> import entroseg
    >>> entroseg.Settings(classes=3, shading="off").beta is None
    True
    """

    classes: Count | Literal["auto"] = "auto"
    """The number of classes."""
    detail: Positive = 1.0
    """Above 1, finer distinctions become classes; below 1, only coarser ones."""
    beta: Weight | None = None
    """The weight of the neighbours. None estimates it."""
    fuzziness: Positive | None = None
    """Lambda: the pixels' evidence is divided by it. None estimates it."""
    class_model: Literal["auto", "gaussian", "histogram"] = "auto"
    """The shape of the class densities."""
    scale: Literal["auto", "linear", "log"] = "auto"
    """Whether to work on the values or on their logarithms, as suits speckle."""
    shading: Literal["auto", "on", "off"] = "auto"
    """Whether a smooth field is fitted with the classes."""
    texture: Literal["auto", "on", "off"] = "auto"
    """Whether classes are told apart by their pattern too."""
    fill: Literal["auto", "off"] = "auto"
    """Whether a flat area around the scene, such as of zeros, counts as missing."""
    adapt: Literal["auto", "on", "off"] = "auto"
    """Whether a model follows each image's exposure and pixel size."""
    solver: SolverName = "mean-field"
    """What turns the fitted classes into labels."""
    rule: Literal["description", "entropy-kl"] = "description"
    """What finds the number of classes: the class tree and its score, or Zhao's thresholds."""
    initial_classes: Count = 1
    """Where the search for the number of classes starts."""
    split_threshold: Weight = 1.0
    """Zhao's theta_e, for the rule `entropy-kl`."""
    merge_threshold: Weight = 1.0
    """Zhao's theta_d, for the rule `entropy-kl`."""
    stop: Literal["converged", "entropy"] = "converged"
    """When the solver ends: by its own rule, or once the classes' entropies have settled."""
    max_iterations: Annotated[int, Range(1, 100_000)] = 100
    """The cap on the iterations of one fit."""
    tile_size: Annotated[int, Range(32, 1_000_000)] | None = None
    """The edge of the tiles that are labelled apart. None is 512 in 2-D and 64 in 3-D."""
    seed: Annotated[int, Range(0, 2**32 - 1)] = 0
    """The seed of everything random."""


@dataclass(frozen=True, kw_only=True)
class Extras(Schema):
    """How the labels are finished, and outputs that are written only on request."""

    min_size: float | str | None = None
    """Smaller regions join their neighbours: in pixels, or such as 0.5ha, 200um2 or 30mm3."""
    regions: bool = False
    """Write each region's size, shape and values to regions.csv, and its number to a map."""
    split: int | str | None = None
    """The class, by label or name, whose touching objects become separate regions."""
    polygons: bool = False
    """Write the regions as polygons, in regions.gpkg."""
    bitonal: bool = False
    """Write bitonal.png: the page in black and white, for OCR."""
    bias_field: bool = False
    """Write the bias field, and the image corrected for it."""
    memberships: bool = False
    """Write each pixel's membership of each class."""
    fractions: bool = False
    """Write each class's fraction of each pixel, and the classes' sizes by those fractions."""
    uncertainty: bool = False
    """Write a map of uncertainty, from 0 to 1."""
    search_figure: bool = False
    """Draw the search for the number of classes as search.png."""
    studies: tuple[Literal["filters", "schedules"], ...] = ()
    """Compare `filters` or annealing `schedules` by entropy, as Maitre et al. do."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_size is not None:
            Size.parse(self.min_size)

    @property
    def lists_regions(self) -> bool:
        return self.regions or self.split is not None


class SettingsKeywords(TypedDict, total=False):
    """The fields of `Settings` but `classes`, for type checkers. A test keeps the two alike."""

    detail: float
    beta: float | None
    fuzziness: float | None
    class_model: Literal["auto", "gaussian", "histogram"]
    scale: Literal["auto", "linear", "log"]
    shading: Literal["auto", "on", "off"]
    texture: Literal["auto", "on", "off"]
    fill: Literal["auto", "off"]
    adapt: Literal["auto", "on", "off"]
    solver: SolverName
    rule: Literal["description", "entropy-kl"]
    initial_classes: int
    split_threshold: float
    merge_threshold: float
    stop: Literal["converged", "entropy"]
    max_iterations: int
    tile_size: int | None
    seed: int


class ExtrasKeywords(TypedDict, total=False):
    """The fields of `Extras`, for type checkers."""

    min_size: float | str | None
    regions: bool
    split: int | str | None
    polygons: bool
    bitonal: bool
    bias_field: bool
    memberships: bool
    fractions: bool
    uncertainty: bool
    search_figure: bool
    studies: tuple[Literal["filters", "schedules"], ...]

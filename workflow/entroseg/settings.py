"""The choices of a segmentation: one list for the library, the commands and the config."""

from dataclasses import dataclass
from typing import Annotated, Literal

from entroseg.schema import Positive, Range, Schema, Weight

MAX_CLASSES = 64
Count = Annotated[int, Range(1, MAX_CLASSES)]
SolverName = Literal["mean-field", "anneal", "icm", "relaxation", "hmrf-fcm"]


@dataclass(frozen=True, kw_only=True)
class Settings(Schema):
    """How to segment. Every default adapts to the image."""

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
    solver: SolverName = "mean-field"
    """What turns the fitted classes into labels."""
    rule: Literal["description", "entropy-kl"] = "description"
    """What finds the number of classes: the shortest description, or Zhao's thresholds."""
    initial_classes: Count = 1
    """Where the search for the number of classes starts."""
    split_threshold: Weight = 1.0
    """Zhao's theta_e, for the rule `entropy-kl`."""
    merge_threshold: Weight = 1.0
    """Zhao's theta_d, for the rule `entropy-kl`."""
    max_iterations: Annotated[int, Range(1, 100_000)] = 100
    """The cap on the iterations of one fit."""
    tile_size: Annotated[int, Range(32, 1_000_000)] | None = None
    """The edge of the tiles that are labelled apart. None is 512 in 2-D and 64 in 3-D."""
    seed: Annotated[int, Range(0, 2**32 - 1)] = 0
    """The seed of everything random."""

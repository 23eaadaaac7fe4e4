"""The choices of a segmentation: one list for the library, the commands and the config."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args, get_origin, get_type_hints

from entroseg.errors import InputError

MAX_CLASSES = 64
SolverName = Literal["mean-field", "anneal", "icm", "relaxation", "hmrf-fcm"]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to segment. Every default adapts to the image."""

    classes: int | Literal["auto"] = "auto"
    """The number of classes."""
    detail: float = 1.0
    """Above 1, finer distinctions become classes; below 1, only coarser ones."""
    beta: float | None = None
    """The weight of the neighbours. None estimates it."""
    fuzziness: float | None = None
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
    initial_classes: int = 1
    """Where the search for the number of classes starts."""
    split_threshold: float = 30.0
    """Zhao's theta_e, for the rule `entropy-kl`."""
    merge_threshold: float = 1.0
    """Zhao's theta_d, for the rule `entropy-kl`."""
    max_iterations: int = 100
    """The cap on the iterations of one fit."""
    tile_size: int | None = None
    """The edge of the tiles that are labelled apart. None is 512 in 2-D and 64 in 3-D."""
    seed: int = 0
    """The seed of everything random."""

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                self._refuse(name, "one of " + ", ".join(choices))
        if self.classes != "auto":
            self._check_whole("classes", 1, MAX_CLASSES)
        if self.tile_size is not None:
            self._check_whole("tile_size", 32, 1_000_000)
        self._check_whole("initial_classes", 1, MAX_CLASSES)
        self._check_whole("max_iterations", 1, 100_000)
        self._check_whole("seed", 0, 2**32 - 1)
        for name in ("detail", "split_threshold", "merge_threshold", "fuzziness", "beta"):
            value = getattr(self, name)
            if value is None and name in ("fuzziness", "beta"):
                continue
            if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
                self._refuse(name, "a finite number that is not negative")
            if value == 0 and name in ("detail", "fuzziness"):
                self._refuse(name, "above 0")

    def _check_whole(self, name: str, lowest: int, highest: int) -> None:
        value = getattr(self, name)
        whole = isinstance(value, Integral) and not isinstance(value, bool)
        if not whole or not lowest <= value <= highest:
            self._refuse(name, f"a whole number from {lowest} to {highest}")
        object.__setattr__(self, name, int(value))

    def _refuse(self, name: str, wanted: str) -> None:
        raise InputError(f"`{name}` must be {wanted}, not {getattr(self, name)!r}.")


_CHOICES = {
    name: get_args(hint)
    for name, hint in get_type_hints(Settings).items()
    if get_origin(hint) is Literal
}

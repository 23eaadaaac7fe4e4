"""One tolerance and one rule turn the checks of any claim into its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Tables = Mapping[str, pd.DataFrame]

VERDICTS = ("reproduced", "partly", "not reproduced", "not tested")
REPRODUCED_SHARE = 0.9
PARTLY_SHARE = 0.5
TOLERANCE = 0.02
"""Values this close are the same, be they bits, nats or shares.

A settled entropy is steady to 0.01 bit, so two runs of one method may differ by twice that.
"""

CLAIM, MISPRINT, ADDITION = "claim", "misprint", "addition"


@dataclass(frozen=True)
class Claim:
    text: str
    published: str
    measured: str
    """What we found. `{held}` stands for the tally of the checks, such as "3 of 4"."""
    checks: ArrayLike = ()
    """Whether the claim held, in each case that we tried."""
    evidence: tuple[str, ...] = field(default=(), kw_only=True)
    """The report's figures and tables that show it, by their keys in evidence.py."""
    kind: str = field(default=CLAIM, kw_only=True)
    """Only a paper's own claims enter the tally. Its misprints and our additions do not."""

    @property
    def finding(self) -> str:
        held = np.asarray(self.checks, bool)
        return self.measured.replace("{held}", f"{held.sum():,} of {held.size:,}")

    @property
    def verdict(self) -> str:
        held = np.asarray(self.checks, bool)
        if held.size == 0:
            return "not tested"
        if held.mean() >= REPRODUCED_SHARE:
            return "reproduced"
        return "partly" if held.mean() >= PARTLY_SHARE else "not reproduced"


def exceeds(first: Any, second: Any) -> Any:
    """Whether `first` is the greater by more than the tolerance. A tie is not."""
    return first - second > TOLERANCE + 1e-9  # Printed decimals are not exact in binary.


def span(values: ArrayLike, form: str = ".2f") -> str:
    """ "0.60 to 0.81", or one number if the two ends print alike."""
    numbers = np.asarray(values, float)
    numbers = numbers[np.isfinite(numbers)]
    if numbers.size == 0:
        return "none"
    low, high = format(numbers.min(), form), format(numbers.max(), form)
    return low if low == high else f"{low} to {high}"

"""Class densities and a Potts prior: everything that a solver is told."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from entroseg.models.densities import Densities


@dataclass(frozen=True, eq=False)
class Classifier:
    densities: Densities
    fuzziness: float
    """Lambda, by which the costs are divided."""
    beta: float
    """What a flat border costs per pixel."""
    depth: int
    """How many halvings down the mean field starts."""

    def __len__(self) -> int:
        return len(self.densities.means)

    def __getitem__(self, order: list[int]) -> "Classifier":
        return replace(self, densities=self.densities[order])

    def faults(self, features: int) -> Iterator[str]:
        yield from self.densities.faults(features)
        if not self.fuzziness > 0 <= self.beta or not 0 <= self.depth <= 3:
            yield "a weight or a limit of its classes is out of range"

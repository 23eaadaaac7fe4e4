"""Texture without direction: the local energy and skew of the detail, and the mean ridges."""

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.context.kind import DETAILED, Kind, Workspace
from entroseg.features.texture import FAINTEST, log_energies


class Energy(Kind):
    def suits(self, texture: str, directions: int) -> bool:
        return texture != "off"

    def layout(self, features: int) -> dict[str, int]:
        return {"energy": 1}

    def cell_weights(self, features: int, directions: int) -> list[float]:
        return [1.0] * (min(features, DETAILED) + 3)

    def make(self, work: Workspace) -> list[np.ndarray]:
        planes, mean = work.planes, work.on_cells
        planes["energy"][:] = log_energies(work.blurred(np.abs(planes["high pass"][:1]), (1, 1, 1)))
        detail = planes["high pass"] + planes["band pass"]
        size = np.abs(detail)
        skew = mean(size[:1] * detail[:1]) / (mean(size[:1] * size[:1]) + f32(FAINTEST**2))
        return [log_energies(mean(size)), skew, mean(planes["wide ridges"][:2])]

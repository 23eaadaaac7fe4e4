"""The values, their blurs by 1 and 2 pixels, and the differences between those."""

import numpy as np

from entroseg.features.context.kind import DETAILED, Kind, Workspace


class Blurs(Kind):
    def layout(self, features: int) -> dict[str, int]:
        blurs = dict.fromkeys(("own", "near", "wide"), features)
        return blurs | dict.fromkeys(("high pass", "band pass"), min(features, DETAILED))

    def cell_weights(self, features: int, directions: int) -> list[float]:
        return [1.0] * features

    def make(self, work: Workspace) -> list[np.ndarray]:
        own, near, wide = (work.planes[name] for name in ("own", "near", "wide"))
        own[:] = work.values
        near[:] = work.blurred(work.clipped, (1, 1))
        wide[:] = work.blurred(near, (1, 1, 2))
        np.subtract(work.clipped[:DETAILED], near[:DETAILED], out=work.planes["high pass"])
        np.subtract(near[:DETAILED], wide[:DETAILED], out=work.planes["band pass"])
        return [work.on_cells(work.clipped)]


def blurred_planes(features: int) -> slice:
    """Where the first values, blurred by 2 pixels, lie among the planes on the pixels."""
    return slice(2 * features, 2 * features + min(features, DETAILED))

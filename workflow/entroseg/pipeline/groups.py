"""Which samples share a job, which are shared by several, and what each job needs."""

import hashlib
import math
from dataclasses import dataclass

# Work is counted in pixels of one band. Any sample costs this much in fitting and pictures.
_OVERHEAD = 1e6
_PIXELS_A_MINUTE = 2e7  # A tenth of the usual speed, since a timeout loses the whole job.
_GROUP_WORK = (16e6, 512e6)
_PIXELS_A_THREAD = 2e6
_MAX_THREADS = 8
_BASE_MB = 1000
_BYTES_A_VALUE = 24
_MAX_MB = 4000  # Larger images are read by window.


@dataclass(frozen=True)
class Group:
    """The samples of one job. A huge one is alone, and `parts` other jobs label it."""

    ids: list[str]
    work: float
    largest: float
    parts: int = 0

    @property
    def threads(self) -> int:
        return max(1, min(_MAX_THREADS, int(self.largest / _PIXELS_A_THREAD)))

    def mem_mb(self, budget: int | None, attempt: int) -> int:
        wanted = min(_MAX_MB, _BASE_MB + self.largest * _BYTES_A_VALUE / 1e6)
        return math.ceil(budget / 2**20 if budget else wanted) * 2 ** (attempt - 1)

    def minutes(self, attempt: int) -> int:
        return math.ceil(5 + self.work / _PIXELS_A_MINUTE) * 2 ** (attempt - 1)


def group_samples(
    sizes: dict[str, int], tiles: dict[str, int], job_pixels: float
) -> dict[str, Group]:
    """The groups by name, from each sample's number of values and of tiles."""
    huge = {
        f"only-{id}": Group([id], size, size, min(tiles[id], math.ceil(size / job_pixels)))
        for id, size in sizes.items()
        if size > job_pixels and tiles[id] > 1
    }
    small = {id: size for id, size in sizes.items() if f"only-{id}" not in huge}
    # An eighth of the batch keeps several cores busy. Powers of two keep the groups stable.
    share = 2 ** math.ceil(math.log2(1 + _work(small) / 8))
    return huge | _halved(small, min(max(share, _GROUP_WORK[0]), _GROUP_WORK[1]))


def _work(sizes: dict[str, int]) -> float:
    return sum(sizes.values()) + _OVERHEAD * len(sizes)


def _halved(sizes: dict[str, int], limit: float, bits: str = "") -> dict[str, Group]:
    """Halve the samples by the bits of their ids' hashes until each share is small enough.

    A new sample then joins one group and leaves the others as they were.
    """
    if not sizes:
        return {}
    if _work(sizes) <= limit or len(sizes) == 1:
        return {f"group{bits}": Group(sorted(sizes), _work(sizes), max(sizes.values()))}
    halves: tuple[dict[str, int], ...] = ({}, {})
    for id, size in sizes.items():
        halves[int.from_bytes(hashlib.sha256(id.encode()).digest()) >> len(bits) & 1][id] = size
    return _halved(halves[0], limit, bits + "0") | _halved(halves[1], limit, bits + "1")

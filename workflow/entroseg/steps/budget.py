"""The memory budget, which decides how many tiles are worked on at once."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from weakref import WeakSet

from entroseg.compiled.threads import get_threads, set_threads
from entroseg.io.image_file import ImageFile
from entroseg.io.inputs import OpenedInputs
from entroseg.io.windows import SCRATCH_MEMORY, extent
from entroseg.memory import available_memory
from entroseg.prediction.fitted import Fitted
from entroseg.settings import Settings
from entroseg.supervised.training_set import training_bytes
from entroseg.tiles import tiles, widened

# Python with its libraries, the fit's windows, the scratch space and a slab of output.
_FIXED_BYTES = (320 << 20) + SCRATCH_MEMORY
_OVERLAP = {2: 64, 3: 16}
_SEARCH_BYTES_PER_PIXEL = 48
_warned: WeakSet[ImageFile] = WeakSet()


@contextmanager
def within_budget(
    memory: int | None, image: ImageFile, tile_size: int | None, bytes_per_pixel: float
) -> Iterator[None]:
    """Use as many threads as there is room for tiles. The results do not depend on it."""
    threads, windows = get_threads(), tiles(image.shape, tile_size, bands=image.max_bands)
    if len(windows) > 1:
        edges = extent(
            widened(windows[len(windows) // 2], _OVERLAP[len(image.shape)], image.shape)[0]
        )
        edges = tuple(map(max, edges, extent(windows[0])))
        tile = math.prod(edges) * (bytes_per_pixel + 3 * image.max_bands * image.dtype.itemsize)
        tile = max(tile, 2 * image.stored.block_bytes)
        budget = memory or available_memory()
        room = int((budget - _FIXED_BYTES) // tile)
        if room < 1 and image not in _warned:
            _warned.add(image)
            logging.getLogger("entroseg").warning(
                f"{image.path} may need {int(_FIXED_BYTES + tile) >> 20} MiB even with one tile at "
                f"a time, and the budget is {budget >> 20} MiB."
            )
        set_threads(min(threads, max(room, 1)))
    try:
        yield
    finally:
        set_threads(threads)


def reading_budget(memory: int | None, image: ImageFile) -> AbstractContextManager[None]:
    return within_budget(memory, image, None, 0)


def fitting_budget(
    memory: int | None, batch: Sequence[OpenedInputs], settings: Settings
) -> AbstractContextManager[None]:
    largest = max((inputs.image for inputs in batch), key=lambda image: math.prod(image.shape))
    taught = any(inputs.zones for inputs in batch)
    per_pixel = training_bytes(batch[0].source, settings) if taught else _SEARCH_BYTES_PER_PIXEL
    return within_budget(memory, largest, None, per_pixel)


def labelling_budget(
    memory: int | None, image: ImageFile, model: Fitted
) -> AbstractContextManager[None]:
    features = len(model.features)
    per_pixel = (
        16 + 20 * features + 22 * model.n_classes + model.predictor.bytes_per_pixel(features)
    )
    return within_budget(memory, image, model.settings.tile_size, per_pixel)

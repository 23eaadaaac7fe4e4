"""How much of an image is masked, so that cloud is not read as loss."""

from typing import Any

import numpy as np

from entroseg.io.image_file import ImageFile
from entroseg.io.windows import extent
from entroseg.results.class_table import size_column
from entroseg.source import Source, Window, whole
from entroseg.tiles import tiles


def masked_size(image: ImageFile, masked: int, source: Source | None = None) -> dict[str, Any]:
    """The keys of a summary, for so many pixels. With no `source`, they are all of the image's."""
    if not (column := size_column(image)):
        return {"masked_pixels": masked}

    def size_in(window: Window) -> float:
        counted = source.read(window)[1] if source else False
        sizes = np.broadcast_to(image.pixel_sizes(window), extent(window))
        return 0 if counted is None else float(sizes.sum(where=np.logical_not(counted)))

    each = image.pixel_sizes(whole([1] * len(image.shape)))
    is_stretched = masked and isinstance(each, np.ndarray)
    size = sum(map(size_in, tiles(image.shape))) if is_stretched else masked * np.sum(each).item()
    kind, _, unit = column.partition("_")
    return {"masked_pixels": masked, f"masked_{kind}": size, "masked_unit": unit}

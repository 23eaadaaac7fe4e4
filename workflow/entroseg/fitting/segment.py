"""The library's front door."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from entroseg.fitting.fit import fit_model
from entroseg.fitting.model import Model
from entroseg.fitting.result import Segmentation, in_memory, is_path, opened
from entroseg.settings import Settings
from entroseg.source import as_source


def segment(
    image: Any,
    classes: int | Literal["auto"] = "auto",
    *,
    mask: ArrayLike | PathLike[str] | None = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | float | None = None,
    seed: int = 0,
    zones: ArrayLike | PathLike[str] | None = None,
    class_field: str | None = None,
    **settings: Any,
) -> Segmentation[Model]:
    """Label each pixel of a 2-D or 3-D image, finding the number of classes unless it is given.

    `image` is an array, a path, a list of band files, or what `read_image` returns.
    `mask` is true where pixels count; those that are not finite never do. `channel_axis` and
    `spacing` mean what they do in scikit-image. `zones` marks training pixels, with 0 for
    unlabelled. It and `mask` may be files, and `class_field` names the classes' field in a vector
    file. Any other keyword is a field of `Settings`.

    >>> import skimage.data
    >>> segment(skimage.data.page()).n_classes
    2
    """
    chosen = Settings(classes=classes, seed=seed, **settings)
    source, header = opened(image, mask, channel_axis, spacing)
    name_classes = None
    if is_path(zones):
        zones, name_classes = in_memory().read_zones(source, header, zones, class_field, None)
    elif source.coordinates:
        zones = source.coordinates.values_of(zones, "zones")
    model = fit_model(
        [source], chosen, None if zones is None else [as_source(np.asanyarray(zones))]
    )
    if name_classes:
        model = replace(model, legend=name_classes(model))
    return Segmentation(model, source.kept(), header=header)

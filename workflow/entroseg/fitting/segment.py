"""The library's front door."""

from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike

from entroseg.fitting.fit import fit_model
from entroseg.fitting.model import Model
from entroseg.fitting.result import Segmentation
from entroseg.settings import Settings
from entroseg.source import as_source


def segment(
    image: ArrayLike,
    classes: int | Literal["auto"] = "auto",
    *,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | float | None = None,
    seed: int = 0,
    zones: ArrayLike | None = None,
    **settings: Any,
) -> Segmentation[Model]:
    """Label each pixel of a 2-D or 3-D image, finding the number of classes unless it is given.

    `mask` is true where pixels count; those that are not finite never do. `channel_axis` and
    `spacing` mean what they do in scikit-image. `zones` marks training pixels, with 0 for
    unlabelled. Any other keyword is a field of `Settings`.

    >>> import skimage.data
    >>> segment(skimage.data.page()).n_classes
    2
    """
    chosen = Settings(classes=classes, seed=seed, **settings)
    source = as_source(image, mask, channel_axis, spacing)
    if source.coordinates:
        zones = source.coordinates.values_of(zones, "zones")
    model = fit_model([source], chosen, None if zones is None else [as_source(zones)])
    return Segmentation(model, source.copy())

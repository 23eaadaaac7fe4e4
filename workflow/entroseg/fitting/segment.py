"""The library's front door."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Literal

from numpy.typing import ArrayLike

from entroseg.fitting.fit import fit_model
from entroseg.fitting.model import Model
from entroseg.fitting.segmentation import Segmentation, opened, opened_zones
from entroseg.settings import Settings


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
    marks, legend_of = opened_zones(zones, class_field, source, header, None)
    model = fit_model([source], chosen, [marks]).with_band_names(header and header.band_names)
    model = replace(model, legend=legend_of(model))
    return Segmentation(model, source.kept(), header=header, zones=marks)

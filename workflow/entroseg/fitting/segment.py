"""The library's two ways in: segment one image, or fit one model to several."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Literal, Unpack

from entroseg.errors import InputError
from entroseg.fitting.arguments import ImageLike, MapLike, open_arguments
from entroseg.fitting.model import Model
from entroseg.fitting.new_model import fit_batch, fit_image
from entroseg.fitting.segmentation import Segmentation
from entroseg.models.potts import Spacing
from entroseg.schema import check_keywords
from entroseg.settings import Settings, SettingsKeywords


def segment(
    image: ImageLike,
    classes: int | Literal["auto"] = "auto",
    *,
    mask: MapLike | None = None,
    channel_axis: int | str | None = None,
    spacing: Spacing = None,
    zones: MapLike | None = None,
    class_field: str | None = None,
    **settings: Unpack[SettingsKeywords],
) -> Segmentation:
    """Label each pixel of a 2-D or 3-D image, and find the number of classes unless it is given.

    Parameters
    ----------
    image
        An array of shape ([Z,] Y, X), with one more axis if it has bands. Or an xarray, a path of
        any size, a list of band files, or what `read_image` returns.
    classes
        The number of classes, from 1 to 64.
    mask
        True where pixels count, in the image's spatial shape. Or a file. NaN never counts.
    channel_axis
        The axis of the bands. Without it, three axes are a volume.
    spacing
        The pixel's size along each spatial axis.
    zones
        Training pixels in the image's spatial shape, with 0 for unlabelled. Or a file.
    class_field
        The field that holds the classes, in a vector file of zones.
    **settings
        Any field of `Settings`.

    Returns
    -------
    Segmentation

    Examples
    --------
    >>> import entroseg, skimage.data
    >>> entroseg.segment(skimage.data.page())
    Segmentation(2 classes, shape (191, 384))
    """
    check_keywords(settings, Settings, segment)
    chosen = Settings(classes=classes, **settings)
    inputs = open_arguments(image, mask, channel_axis, spacing, zones, class_field)
    with inputs.named_in_errors():
        labelling = fit_image(inputs, chosen)
    return Segmentation(inputs, replace(labelling, model=Model.of(labelling.model)))


def fit(
    images: Sequence[ImageLike],
    classes: int | Literal["auto"] = "auto",
    *,
    zones: Sequence[MapLike | None] | None = None,
    masks: Sequence[MapLike | None] | None = None,
    channel_axis: int | str | None = None,
    spacing: Spacing = None,
    class_field: str | None = None,
    **settings: Unpack[SettingsKeywords],
) -> Model:
    """Fit one model to several images, so that a label means the same in all of them.

    Parameters
    ----------
    images
        A list of what `segment` takes. They have the same bands, and may differ in size.
    zones, masks
        Lists with an entry for each image, which is None where an image has none.
    classes, channel_axis, spacing, class_field, **settings
        As in `segment`, for all of the images.

    Returns
    -------
    Model

    Examples
    --------
    >>> import entroseg, skimage.data
    >>> coins = skimage.data.coins()
    >>> entroseg.fit([coins[:150], coins[150:]], 2).n_classes
    2
    """
    check_keywords(settings, Settings, fit)
    chosen, images = Settings(classes=classes, **settings), _listed("images", images)
    each = zip(
        images, _listed("masks", masks, images), _listed("zones", zones, images), strict=True
    )
    batch = [open_arguments(i, mask, channel_axis, spacing, z, class_field) for i, mask, z in each]
    return Model.of(fit_batch(batch, chosen))


def _listed(name: str, given: Any, images: Sequence[Any] | None = None) -> list[Any]:
    if given is None and images is not None:
        return [None] * len(images)
    # One array would pass for a list of its rows.
    if (
        isinstance(given, str | PathLike)
        or hasattr(given, "ndim")
        or not hasattr(given, "__iter__")
    ):
        raise InputError(f"`{name}` must be a list, with an entry for each image.")
    given = list(given)
    if images is not None and len(given) != len(images):
        raise InputError(f"There are {len(images)} images, but `{name}` lists {len(given)}.")
    return given

"""A fitted model, and what a user can do with it."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from entroseg.errors import InputError
from entroseg.io.atomic import write_text
from entroseg.models.potts import Spacing
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.storage import FORMAT, read_model, to_json

if TYPE_CHECKING:
    from entroseg.fitting.arguments import ImageLike, MapLike
    from entroseg.fitting.segmentation import Segmentation


class Model(Fitted):
    """The classes of a segmentation, apart from its image. No method changes it.

    `fit`, `load_model` and a result's `model` give one.

    Attributes
    ----------
    n_classes, n_bands : int
    settings : Settings
        What it was fitted with.
    zone_labels : tuple of int, or None
        With training zones, the zone value of each class.

    Examples
    --------
    >>> import entroseg, skimage.data
    >>> coins = skimage.data.coins()
    >>> model = entroseg.fit([coins[:150]], 2)
    >>> model.apply(coins[150:]).labels.shape
    (153, 384)
    """

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        return cls(**vars(fitted))

    def apply(
        self,
        image: "ImageLike",
        *,
        mask: "MapLike | None" = None,
        channel_axis: int | str | None = None,
        spacing: Spacing = None,
        zones: "MapLike | None" = None,
        class_field: str | None = None,
        adapt: Literal["auto", "on", "off"] | None = None,
    ) -> "Segmentation":
        """Label another image with these classes. The model adapts to its exposure.

        The parameters are those of `segment`, but `zones` correct the model. `adapt` is by
        default what the model was fitted with.

        Returns
        -------
        Segmentation
            With `zones`, its `model` is the corrected one.

        Raises
        ------
        InputError
            If the image has other bands, or is in other units and cannot be adapted.
        """
        # Here, so that fitting, saving and loading a model need no file format and no figure.
        from entroseg.fitting.applying import apply_model
        from entroseg.fitting.arguments import open_arguments
        from entroseg.fitting.segmentation import Segmentation

        inputs = open_arguments(image, mask, channel_axis, spacing, zones, class_field)
        with inputs.named_in_errors():
            return Segmentation(inputs, apply_model(self.adapting(adapt), inputs))

    def to_json(self) -> str:
        """The text that `save` writes."""
        return to_json(self)

    def save(self, path: str | Path) -> None:
        """Write it as the commands write model.json. It replaces no file but another model."""
        if (path := Path(path)).exists() and path.stat().st_size:
            with path.open("rb") as file:
                if FORMAT.encode() not in file.read(256):
                    raise InputError(f"{path} is not a saved model. Choose another name.")
        write_text(path, self.to_json())


def load_model(path: str | Path) -> Model:
    """Read a model that this release or an earlier one saved. It runs no code from the file.

    Parameters
    ----------
    path
        A model.json, from `Model.save` or from a command.

    Returns
    -------
    Model

    Examples
    --------
    >>> import entroseg, skimage.data
    >>> entroseg.fit([skimage.data.page()]).save("model.json")
    >>> entroseg.load_model("model.json").n_classes
    2
    """
    return Model.of(read_model(Path(path)))

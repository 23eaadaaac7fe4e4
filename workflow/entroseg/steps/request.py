"""What is asked of one image, besides its `Settings` and `Extras`. Importing this costs nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from entroseg.errors import InputError
from entroseg.io.names import image_roles, image_title
from entroseg.schema import Range, Schema
from entroseg.settings import Extras, Settings

DEFAULTS, NO_EXTRAS = Settings(), Extras()

_COMPANIONS = ("mask", "truth", "zones", "model", "legend", "trained_on")
_READING = ("bands", "subimage", "frame", "axes", "nodata", "spacing", "unit", "mosaic")


@dataclass(frozen=True, kw_only=True)
class Inputs(Schema):
    """An image, how to read it, and the files that go with it."""

    image: Path | tuple[Path, ...]
    """A file, a folder of slices or bands, or several files that are the bands of one image."""
    mask: Path | None = None
    """An image of the same place, or polygons. Pixels count where it is not 0."""
    mask_exclude: tuple[int, ...] | None = None
    """The mask's values to leave out, in place of 0, such as the cloud codes 3,8,9,10."""
    truth: Path | None = None
    """A label map, polygons or points to score the result against."""
    truth_ignore: int | None = None
    """The value that stands for "unlabelled" in the truth, such as 255."""
    zones: Path | None = None
    """Training zones: a label map in which 0 is unlabelled, or polygons, lines or points."""
    zones_frame: Annotated[int, Range(1)] | Literal["all"] | None = None
    """In a batch, the frame of a film that one flat map of zones was drawn on, counted from 1."""
    model: Path | None = None
    """A saved model.json, to apply in place of fitting. Zones then correct it."""
    trained_on: Path | None = None
    """The zones that the saved model learnt from in this image: kept, and not scored."""
    legend: Path | None = None
    """An edited copy of classes.csv, which names and colours classes. One name merges several."""
    class_field: str | None = None
    """The field of a vector file that holds each shape's class, as a number or a name."""
    truth_field: str | None = None
    """The truth's field, if it is another."""
    zones_layer: str | None = None
    """The layer of the zones, in a GeoPackage that has several."""
    truth_layer: str | None = None
    """The layer of the truth."""
    mask_layer: str | None = None
    """The layer of the mask."""
    bands: tuple[int | str, ...] | None = None
    """The bands to use, by name or counted from 1, such as B4,B3,B2 or 4,3,2."""
    subimage: int | str | None = None
    """The page, scene, series or variable to use, by name or counted from 1."""
    frame: int | None = None
    """The time point or page to use, or else the slice, counted from 1."""
    axes: str | None = None
    """A letter for each stored axis, such as CYX: Z, Y, X, C for bands and T for time."""
    nodata: float | None = None
    """A value that marks missing pixels, besides the file's own."""
    spacing: tuple[float, ...] | None = None
    """The pixel's size along each axis, in place of the file's, such as 2,0.5,0.5."""
    unit: str | None = None
    """The unit of the spacing, such as m, mm or um."""
    mosaic: bool | None = None
    """The files are the tiles of one map, to be segmented as one image."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.images:
            raise InputError("Give an image.")
        if len(self.images) == 1:
            object.__setattr__(self, "image", self.images[0])
        if self.mask_exclude and self.mask is None:
            raise InputError("`mask_exclude` lists values of a mask, and no mask is given.")

    @property
    def images(self) -> tuple[Path, ...]:
        return self.image if isinstance(self.image, tuple) else (self.image,)

    @property
    def title(self) -> str:
        return image_title(self.images)

    @property
    def files(self) -> dict[str, Path]:
        """The files that were given, by their role."""
        roles = image_roles(self.images)
        return roles | {name: path for name in _COMPANIONS if (path := getattr(self, name))}

    @property
    def reading(self) -> dict[str, Any]:
        """The options of `open_image`."""
        return {name: getattr(self, name) for name in _READING}

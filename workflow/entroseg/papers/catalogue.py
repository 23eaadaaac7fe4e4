"""The lists in data/: what each scene is made of, and where each real image comes from."""

import csv
import re
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple, Self

import yaml
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from entroseg.errors import InputError
from entroseg.pipeline.section import Section, explain

Box = tuple[int, int, int, int]
"""Top, bottom, left and right, as in a slice."""


class Picture(Section):
    """A real image, or part of one. The changes are made in the order of these fields."""

    library: Literal["aero", "brick", "grass", "gravel", "page", "retina", "text"] | None = None
    """An image that scikit-image or PyWavelets ships."""
    file: str | None = None
    """A row of downloads.csv."""
    band: PositiveInt = 1
    rows: tuple[int, int] | None = None
    columns: tuple[int, int] | None = None
    step: PositiveInt = 1
    """Keep one pixel in this many, along each axis."""
    invert: bool = False
    flatten: PositiveFloat | None = None
    """Subtract the image blurred by this many pixels, and spread what is left over 8 bits."""
    level: tuple[float, PositiveFloat] | None = None
    """Bring the pixels to this mean and deviation, in 8 bits."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.library is None) == (self.file is None):
            raise InputError("Give either `library` or `file`.")
        return self


class Vessels(Section):
    size: PositiveInt
    contrast: PositiveFloat
    noise: PositiveFloat


class Mosaic(Section):
    size: PositiveInt
    sizes: tuple[PositiveInt, ...]
    textures: tuple[Picture, ...]


class Radar(Section):
    size: PositiveInt
    decibels: tuple[float, ...]
    looks: PositiveFloat
    parcels: PositiveInt | None = None
    """The number of straight-edged fields. Without it, the regions are rounded."""


class Entry(Section):
    """One scene."""

    caption: str = ""
    covers: dict[str, tuple[Box, ...]] = Field(default_factory=dict)
    """Boxes that mark each cover of a picture. The pixels outside them have no truth."""
    noise: PositiveFloat | None = None
    """Gaussian noise to add to a picture. Its truth is then Otsu's threshold before the noise."""
    picture: Picture | None = None
    vessels: Vessels | None = None
    mosaic: Mosaic | None = None
    radar: Radar | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, [self.picture, self.vessels, self.mosaic, self.radar])) != 1:
            raise InputError("Give one of `picture`, `vessels`, `mosaic` and `radar`.")
        return self

    @property
    def has_truth(self) -> bool:
        return bool(self.covers or self.noise or not self.picture)

    @property
    def files(self) -> list[str]:
        pictures = self.mosaic.textures if self.mosaic else [self.picture]
        return sorted({picture.file for picture in pictures if picture and picture.file})


class _Group(Section):
    shipped: dict[str, Entry]
    real: dict[str, Entry]


class Download(Section):
    file: str
    address: str
    sha256: str
    licence: str
    credit: str


def read_entries(path: Path, edition: str) -> dict[str, Entry]:
    """The "shipped" or the "real" scenes of one file of data/scenes/."""
    try:
        return getattr(_Group.model_validate(yaml.safe_load(path.read_bytes())), edition)
    except ValidationError as error:
        raise InputError(f"In {path}, {explain(error)}") from None
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None


class Listed(NamedTuple):
    """A scene, and its place in the catalogue."""

    edition: str
    group: str
    number: int
    name: str
    entry: Entry


def read_catalogue(folder: Path) -> dict[str, Listed]:
    """Every scene of data/scenes/, by the folder of its stages."""
    scenes: dict[str, Listed] = {}
    for path, edition in product(sorted(folder.glob("*.yaml")), ("shipped", "real")):
        for number, (name, entry) in enumerate(read_entries(path, edition).items()):
            key = f"{edition}/stages/" + re.sub("[^a-z0-9]+", "-", name.casefold())
            if key in scenes:
                raise InputError(f"{path}: {scenes[key].group}.yaml has a scene `{name}` too.")
            scenes[key] = Listed(edition, path.stem, number, name, entry)
    return scenes


def files_of(entries: dict[str, Entry]) -> list[str]:
    """The downloads that some scenes are cut from."""
    return sorted({file for entry in entries.values() for file in entry.files})


def read_downloads(path: Path) -> dict[str, Download]:
    with path.open(encoding="utf-8-sig", newline="") as lines:
        return {row["file"]: Download(**row) for row in csv.DictReader(lines)}

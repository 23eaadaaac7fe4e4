"""What the library's results need of files and figures: opening, tables, pictures and saving."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from entroseg.errors import InputError
from entroseg.fitting.legends import final_legend, name_zones
from entroseg.io.geometry import Geometry
from entroseg.io.image_file import ImageFile
from entroseg.io.inputs import Sample
from entroseg.io.read import Image, read_image
from entroseg.io.result_folder import result_folder
from entroseg.io.stored import Stored
from entroseg.io.tables.legend_file import read_legend
from entroseg.io.windows import Scratch
from entroseg.legend import Entry, Legend
from entroseg.prediction.fitted import Fitted
from entroseg.results.class_table import class_table
from entroseg.results.files import planned_files, write_overview, write_results
from entroseg.results.regions import check_request, with_min_size
from entroseg.source import ArraySource, Source, as_source, whole
from entroseg.steps.request import Extras, Inputs

if TYPE_CHECKING:
    import pandas as pd

_NAME = Path("the image")


class ArraySample(Sample):
    """Pixels in memory, with the `header` of the file that they came from, if any."""

    def __init__(self, source: ArraySource, header: Image | None, **files: Any) -> None:
        super().__init__(Inputs(image=_NAME, **files), Scratch(), _as_file(source, header))
        mask = self.source.read(whole(source.shape))[1] if self.inputs.mask else None
        if mask is not None:
            source = replace(source, mask=mask if source.mask is None else mask & source.mask)
        self.source = self.array = source

    def notes(self) -> list[str]:
        return self.image.stored.notes

    def provenance(self) -> dict[str, Any]:
        """An array may have been changed since it was read, so no file answers for it."""
        return {}


def read_source(
    image: Any, mask: Any, channel_axis: int | None, spacing: Sequence[float] | float | None
) -> tuple[ArraySource, Image]:
    """From a path, a list of band files or an `Image`: the pixels, and the header without them."""
    if channel_axis is not None:
        raise InputError("A file says which axis holds its bands, so leave `channel_axis` out.")
    image = image if isinstance(image, Image) else read_image(image)
    steps = image.spacing if spacing is None else spacing
    is_volume = image.pixels.ndim == 3 and image.channel_axis is None
    given = 1.0 if is_volume and steps is None else steps  # A thin volume is no picture in colour.
    source = as_source(image.pixels, image.mask, image.channel_axis, given)
    if mask is not None:
        inside = as_source(image.pixels, mask, image.channel_axis, given).mask
        source = replace(source, mask=np.logical_and(image.mask, np.asarray(inside)))
    geometry = image.geometry if spacing is None else replace(image.geometry, ground=None)
    header = replace(image, pixels=np.empty(0), mask=np.empty(0), geometry=geometry)
    return replace(source, spacing=None if steps is None else source.spacing), header


def read_zones(
    source: ArraySource, header: Image | None, path: Path, field: str | None, model: Fitted | None
) -> tuple[np.ndarray, Callable[[Fitted], Legend | None]]:
    """A file of zones on the image's grid, and what gives a model that learns them its legend."""
    sample = ArraySample(source, header, zones=path, class_field=field)
    names = name_zones([sample], model)
    assert sample.zones is not None
    return sample.zones.read(whole(source.shape))[0][0], lambda taught: final_legend(taught, names)


def legend_entries(legend: str | Path | Mapping[int, str | tuple[str, str]]) -> list[Entry]:
    from entroseg.io.tables.legend_file import hex_colour

    if not isinstance(legend, Mapping):
        return read_legend(Path(legend))
    pairs = {k: (given, "") if isinstance(given, str) else given for k, given in legend.items()}
    return [Entry(int(label), name, hex_colour(colour)) for label, (name, colour) in pairs.items()]


def sieved(sample: Sample, labels: np.ndarray, min_size: float | str) -> np.ndarray:
    tiled = with_min_size(_plane(labels), min_size, sample.image, sample.scratch)
    return tiled.read(whole(labels.shape))[0][0]


def table_of(sample: Sample, labels: np.ndarray, legend: Legend) -> "pd.DataFrame":
    return class_table(sample, _plane(labels), legend)[0]


def html_of(sample: Sample, labels: np.ndarray, legend: Legend, table: "pd.DataFrame") -> str:
    picture = io.BytesIO()
    write_overview(picture, sample, _plane(labels), legend, table)
    address = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
    rows = table.to_html(index=False, float_format="{:.4g}".format, max_cols=14, na_rep="")
    return f'<img alt="The image, its outlines and its labels" src="{address}">\n{rows}'


def save(
    out: Path,
    result: Any,
    sample: Sample,
    shading: np.ndarray | None,
    min_size: float | str | None,
    options: Mapping[str, Any],
) -> None:
    """Write a `Segmentation`, whose labels have their `min_size` already."""
    extras = Extras(**options)
    check_request(sample.image, extras)
    maps = {"labels": [_plane(result.labels)]}
    for name in ("memberships", "uncertainty"):
        if getattr(extras, name):
            planes = getattr(result, name).reshape(-1, *result.labels.shape)
            maps[name] = [
                _plane(np.where(result.mask, plane, np.float32("nan"))) for plane in planes
            ]
    with result_folder(out, ()) as folder:
        folder.check(planned_files(sample, extras))
        summary = write_results(folder.staging, sample, result.model, shading, maps, extras)
        folder.publish(summary | {"min_size": min_size})


def _plane(array: np.ndarray) -> Source:
    return ArraySource(array[None])


def _as_file(source: ArraySource, header: Image | None) -> ImageFile:
    letters = (header and header.axes) or "ZYX"[-len(source.shape) :]
    stored = Stored(
        format=header.format if header else "array",
        axes="C" + letters,
        shape=source.bands.shape,
        dtype=source.bands.dtype,
        read=source.bands.__getitem__,
        geometry=replace(header.geometry, pyramid=None) if header else Geometry(kind="picture"),
        spacing=dict(zip(letters, source.spacing or (), strict=False)),
        unit=header.unit if header else None,
        notes=list(header.notes) if header else [],
        band_names=(header and header.band_names) or (),
    )
    image = ImageFile(_NAME, stored, Scratch())
    image.keep_all_bands()
    return image

"""The images of a Zarr store, read by chunk through zarr-python."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.storage import LocalStore

from entroseg.cf import UNDECODED, axis_of, images_of, is_coordinate
from entroseg.errors import InputError
from entroseg.io.choice import Choice
from entroseg.io.formats.variables import stored_variable
from entroseg.io.geometry import Geometry, Pyramid
from entroseg.io.names import in_natural_order
from entroseg.io.stored import SIGNATURE, Stored

_MOST_NESTED = 8
_OME_LETTERS = {"time": "T", "channel": "C"}


def read_header(path: Path, choice: Choice) -> Stored:
    # A store of our own, so that no name is taken for an address.
    root: Any = zarr.open(LocalStore(path, read_only=True), mode="r", **_options(path))
    images = dict(_images_in(root))
    if not images:
        raise InputError("this Zarr store holds no array with 2 axes or more.")
    groups = all(isinstance(node, zarr.Group) for node in images.values())
    paths = [path / name for name in images] if groups else None
    scene = choice.pick(list(images), "scene" if groups else "variable", paths)
    node = list(images.values())[scene.index]
    if isinstance(node, zarr.Group):
        stored = _ome_image(node)
    elif node.path and _dimensions(node):
        import xarray

        group, _, name = node.path.rpartition("/")
        for _, array in root[group].arrays():
            _check_codecs(array)
        options: Any = {"group": group or None, "consolidated": False, **UNDECODED}
        dataset = xarray.open_dataset(node.store, engine="zarr", **options)
        stored = stored_variable(images_of({"/": dataset})[name], "Zarr", Geometry(kind="zarr"))
    else:
        stored = _array(node)
    stored.scene = scene
    return stored


def _options(path: Path) -> dict[str, Any]:
    """Consolidated metadata is a copy, which may be out of date."""
    if (path / ".zarray").is_file() or (
        (path / "zarr.json").is_file() and b'"group"' not in (path / "zarr.json").read_bytes()
    ):
        return {}
    return {"use_consolidated": False}


def _ome(node: Any) -> Any:
    """OME-Zarr 0.5 keeps its attributes under a key, and 0.4 at the top."""
    return node.attrs.get("ome", node.attrs)


def _dimensions(array: Any) -> list[str]:
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    return list(names) if names and all(names) else []


def _images_in(node: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """OME images, as in a plate or in Bio-Formats' layout, and else arrays."""
    if isinstance(node, zarr.Array):
        if node.ndim >= 2 and not is_coordinate(node.basename):
            yield node.path, node
    elif "multiscales" in _ome(node) and "datasets" in next(iter(_ome(node)["multiscales"]), {}):
        yield node.path, node
    elif depth < _MOST_NESTED:
        members = dict(node.members())
        coordinates = {
            n for each in members.values() for n in each.attrs.get("coordinates", "").split()
        }
        for name in in_natural_order(members.keys() - coordinates):
            yield from _images_in(members[name], depth + 1)


def _check_codecs(array: Any) -> None:
    """zarr-python refuses most such arrays by their type, but not in every version."""
    codecs = [array.filters, array.compressors, array.serializer]
    if "pickle" in repr(codecs).lower():
        raise InputError("its chunks are pickled, and reading them could run code.")


def _array(array: Any) -> Stored:
    _check_codecs(array)
    if array.dtype.kind not in "buifc":
        raise InputError(f"the array must hold numbers, not {array.dtype}.")
    axes = "".join(map(axis_of, _dimensions(array)))
    return Stored(
        format="Zarr",
        axes=axes if {*"YX"} <= {*axes} else "?" * array.ndim,
        shape=array.shape,
        dtype=array.dtype,
        read=array.__getitem__,
        block=tuple(map(min, array.chunks, array.shape)),
        geometry=Geometry(kind="zarr"),
    )


def _ome_image(group: Any) -> Stored:
    ome = _ome(group)
    multiscale = ome["multiscales"][0]
    arrays = [group[level["path"]] for level in multiscale["datasets"]]
    stored = _array(arrays[0])
    # Before version 0.4 the axes were bare names, and before 0.3 always these five.
    axes = [
        {"name": axis} if isinstance(axis, str) else axis
        for axis in multiscale.get("axes", "tczyx")
    ]
    if len(axes) != arrays[0].ndim:
        raise InputError(f"its metadata names {len(axes)} axes, and it has {arrays[0].ndim}.")
    stored.format = "OME-Zarr"
    stored.axes = "".join(
        _OME_LETTERS.get(axis.get("type", ""), axis_of(axis["name"])) for axis in axes
    )
    shared = multiscale.get("coordinateTransformations", [])
    levels = [
        _placement([*level.get("coordinateTransformations", []), *shared], len(axes))
        for level in multiscale["datasets"]
    ]
    sizes = {
        letter: (float(size), axis.get("unit", ""))
        for letter, size, axis in zip(stored.axes, levels[0][0], axes, strict=True)
        if letter in "ZYX"
    }
    if any(size != (1, "") for size in sizes.values()):
        stored.set_sizes(sizes)
    pyramid = Pyramid(
        axes=axes,
        letters=stored.axes,
        shapes=[array.shape for array in arrays],
        scales=np.array([scale for scale, _ in levels]),
        translations=np.array([translation for _, translation in levels]),
    )
    placed, version = "'translation'" in repr(multiscale), group.metadata.zarr_format
    stored.geometry = Geometry(kind="zarr", pyramid=pyramid, placed=placed, zarr_format=version)
    channels = ome.get("omero", {}).get("channels", [])
    stored.band_names = tuple(str(channel.get("label") or "") for channel in channels)
    stored.ours = "image-label" in ome and multiscale.get("name") == SIGNATURE
    return stored


def _placement(steps: list[dict[str, Any]], ndim: int) -> tuple[np.ndarray, np.ndarray]:
    """The scale and the translation that a chain of them comes to."""
    scale, translation = np.ones(ndim), np.zeros(ndim)
    for step in steps:
        factors = np.array(step.get("scale", 1), float)
        scale, translation = scale * factors, translation * factors + step.get("translation", 0)
    return scale, translation

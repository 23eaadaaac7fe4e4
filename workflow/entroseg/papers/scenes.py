"""Make the scenes that data/scenes/ describes."""

import csv
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tifffile

from entroseg.errors import InputError
from entroseg.io.arrays import write_labels
from entroseg.io.atomic import atomic_file
from entroseg.io.read import open_image, read_image
from entroseg.local.thresholds import histogram_threshold, threshold
from entroseg.papers.catalogue import Entry, Picture
from entroseg.synthesis.degrade import blur, gaussian_noise, to_bytes
from entroseg.synthesis.mosaic import mosaic
from entroseg.synthesis.radar import radar_scene
from entroseg.synthesis.regions import parcels, random_regions, sized_regions
from entroseg.synthesis.scene import Scene
from entroseg.synthesis.vessels import vessel_scene


def print_text(*, height: int, blur: float, ink: float, paper: float, image: Path) -> None:
    """The page of Table 1, before its noise."""
    from entroseg.synthesis.text import text_scene

    _save(image, text_scene(height=height, blur=blur, ink=ink, paper=paper, noise=0).image)


def cut_scene(*, name: str, entry: Entry, downloads: list[Path], image: Path, table: Path) -> None:
    assert entry.picture
    _save(image, cut(entry.picture, dict(zip(entry.files, downloads, strict=True))))
    _describe(table, name, 0)


def make_scene(
    *,
    name: str,
    entry: Entry,
    downloads: list[Path],
    seed: int,
    image: Path,
    truth: Path,
    table: Path,
) -> None:
    """A scene with a truth, in which 0 is unmarked."""
    files = dict(zip(entry.files, downloads, strict=True))
    if entry.picture:
        pixels, labels = _with_truth(cut(entry.picture, files), entry, seed)
    else:
        scene = _simulate(entry, files, seed)
        pixels, labels = scene.image, scene.truth + 1
    _save(image, pixels)
    write_labels(truth, labels, open_image(image))
    _describe(table, name, int(labels.max()))


def _with_truth(picture: np.ndarray, entry: Entry, seed: int) -> tuple[np.ndarray, np.ndarray]:
    if entry.noise:
        clean = threshold(picture, histogram_threshold(picture))
        return to_bytes(gaussian_noise(picture, entry.noise, seed)), clean
    marks = np.zeros(picture.shape, np.uint8)
    for label, boxes in enumerate(entry.covers.values(), start=1):
        for top, bottom, left, right in boxes:
            marks[top:bottom, left:right] = label
    return picture, marks


def _save(path: Path, image: np.ndarray) -> None:
    with atomic_file(path) as draft:
        tifffile.imwrite(draft, image, compression="zlib")


def _describe(path: Path, name: str, classes: int) -> None:
    with atomic_file(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("name", "classes"), (name, classes)])


def cut(picture: Picture, files: Mapping[str, Path]) -> np.ndarray:
    """One band of a real image, changed as `picture` says."""
    image = read_image(files[picture.file]).pixels if picture.file else _shipped(picture.library)
    image = np.atleast_3d(image)[..., picture.band - 1]
    top, bottom = picture.rows or (0, image.shape[0])
    left, right = picture.columns or (0, image.shape[1])
    if not (0 <= top < bottom <= image.shape[0] and 0 <= left < right <= image.shape[1]):
        raise InputError(
            f"Rows {top}:{bottom} and columns {left}:{right} are not inside "
            f"{picture.file or picture.library}, whose shape is {image.shape}."
        )
    image = image[top : bottom : picture.step, left : right : picture.step]
    if picture.invert:
        image = image.max() - image
    if picture.flatten:
        detail = image - blur(image, picture.flatten)
        image = to_bytes(255 * (detail - detail.min()) / np.ptp(detail))
    if picture.level:
        mean, deviation = picture.level
        image = to_bytes(mean + deviation * (image - image.mean()) / image.std())
    return np.ascontiguousarray(image)


def _shipped(name: str | None) -> np.ndarray:
    import pywt.data
    import skimage.data

    return pywt.data.aero() if name == "aero" else getattr(skimage.data, str(name))()


def _simulate(entry: Entry, files: Mapping[str, Path], seed: int) -> Scene:
    if vessels := entry.vessels:
        shape = (vessels.size, vessels.size)
        return vessel_scene(shape, contrast=vessels.contrast, noise=vessels.noise, seed=seed)
    random = np.random.default_rng(seed)
    if radar := entry.radar:
        shape, classes = (radar.size, radar.size), len(radar.decibels)
        if radar.parcels:
            regions = parcels(shape, classes, radar.parcels, random)
        else:
            regions = random_regions(shape, classes, radar.size / 12, random)
        return radar_scene(regions, radar.decibels, radar.looks, random)
    assert entry.mosaic, "An entry has exactly one kind."
    regions = sized_regions((entry.mosaic.size, entry.mosaic.size), entry.mosaic.sizes, random)
    return mosaic([cut(texture, files) for texture in entry.mosaic.textures], regions, random)

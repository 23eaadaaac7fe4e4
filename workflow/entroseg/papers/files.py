"""Reading what the stages and the experiments wrote."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile


@dataclass(frozen=True, eq=False)
class Scene:
    folder: str
    name: str
    classes: int
    """How many are expected."""
    image: np.ndarray
    truth: np.ndarray
    """From 1, and 0 where no cover is marked."""


def read_pixels(path: Path) -> np.ndarray:
    """The stages' files of the papers have one band and no mask, so tifffile alone reads them."""
    return tifffile.imread(path)


def read_scenes(files: list[Path]) -> list[Scene]:
    """From each scene's scene.csv, image.tif and, if it has one, truth.tif."""
    scenes = []
    for folder in dict.fromkeys(file.parent for file in files):
        (row,) = pd.read_csv(folder / "scene.csv", dtype={"name": str}).to_dict("records")
        image = read_pixels(folder / "image.tif")
        marked = folder / "truth.tif" in files
        truth = read_pixels(folder / "truth.tif") if marked else np.zeros(image.shape, np.uint8)
        scenes.append(Scene(str(folder), row["name"], row["classes"], image, truth))
    return scenes


def read_tables(paths: Iterable[Path]) -> dict[str, pd.DataFrame]:
    """Each table under its folder's name and its own, such as "mosaic/starts"."""
    return {key_of(path): pd.read_csv(path, dtype={"scene": str}) for path in paths}


def key_of(path: Path) -> str:
    return f"{path.parent.name}/{path.stem}"

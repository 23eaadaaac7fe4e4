"""The files that pass between the papers' steps."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Arrays = dict[str, dict[str, np.ndarray]]
"""For each scene, its arrays by name."""


def save_arrays(path: Path, scenes: Mapping[str, Mapping[str, np.ndarray]]) -> None:
    flat = {f"{name}/{key}": a for name, arrays in scenes.items() for key, a in arrays.items()}
    np.savez_compressed(path, allow_pickle=False, **flat)


def load_arrays(*paths: Path) -> Arrays:
    """The arrays of one or more files, gathered by scene in their first order."""
    scenes: Arrays = {}
    for path in paths:
        with np.load(path) as archive:
            for key, array in archive.items():
                name, _, part = key.rpartition("/")
                scenes.setdefault(name, {})[part] = array
    return scenes


def load_tables(paths: Iterable[Path]) -> "dict[str, pd.DataFrame]":
    """Each table under its folder's name and its own, such as "mosaic/starts"."""
    import pandas as pd

    return {key_of(path): pd.read_csv(path, dtype={"scene": str}) for path in paths}


def key_of(path: Path) -> str:
    return f"{path.parent.name}/{path.stem}"

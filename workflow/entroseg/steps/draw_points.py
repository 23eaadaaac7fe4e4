"""A stratified random sample of a result's pixels, to be checked and given back as its truth."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd

from entroseg.errors import InputError
from entroseg.io.atomic import atomic_file
from entroseg.io.label_file import LabelFile
from entroseg.io.result_folder import SUMMARY, result_files
from entroseg.io.tables.writer import write_csv
from entroseg.io.windows import Scratch
from entroseg.measure.areas import allocate
from entroseg.results.areas import STRATUM
from entroseg.tiles import corner, tiles


def draw_points(result: Path, out: Path, count: int, seed: int = 0) -> pd.DataFrame:
    """Write the points in random order, as a GeoPackage or CSV, and return their table."""
    if out.suffix.lower() not in (".gpkg", ".csv"):
        raise InputError(f"{out}: points are written as .gpkg or .csv.")
    if os.path.lexists(out):
        raise InputError(f"{out} exists, and may hold points that you have checked. Move it first.")
    if not (names := [name for name in result_files(result) if name.startswith("labels.")]):
        raise InputError(f"{result} is not the folder of a result: it has no {SUMMARY} of ours.")
    summary = json.loads((result / SUMMARY).read_bytes())
    if len(summary["image"]["shape"]) > 2:
        raise InputError(f"{result}: points are flat, and this is a volume.")
    pixels = {row["label"]: row["pixels"] for row in summary["classes"] if row["pixels"]}
    if not pixels:
        raise InputError(f"{result}: no pixel has a class.")
    if count < 2 * len(pixels):
        raise InputError(f"{result}: its {len(pixels)} classes need two points each, at the least.")
    labels, rng = LabelFile(result / min(names), Scratch()), np.random.default_rng(seed)
    wanted = zip(pixels.items(), allocate(count, np.array([*pixels.values()])), strict=True)
    ranks = {label: rng.choice(size, n, replace=False) for (label, size), n in wanted}
    found = []
    for window in tiles(labels.shape):
        values = labels.read(window)[0][0]
        for label, rank in ranks.items():
            own = np.flatnonzero(values == label)
            places = np.unravel_index(own[rank[(rank >= 0) & (rank < len(own))]], values.shape)
            found.append(np.c_[np.transpose(places) + corner(window), [label] * len(places[0])])
            rank -= len(own)
    drawn, file = rng.permutation(np.concatenate(found).astype(int)), labels.file
    rows, columns = (drawn[:, file.letters.index(axis)] for axis in "YX")
    table = pd.DataFrame({"point": np.arange(len(drawn)) + 1, "class": "", STRATUM: drawn[:, 2]})
    if out.suffix.lower() == ".gpkg":
        from entroseg.io.vectors.writer import write_points

        if file.geometry.transform is None and (
            file.geometry.on_map or file.geometry.kind == "medical"
        ):
            raise InputError(f"{result} has no grid on a map. Write the points as .csv.")
        with atomic_file(out) as draft:
            write_points(draft, rows, columns, {n: table[n].to_numpy() for n in table}, file)
    elif (transform := file.geometry.transform) is not None:
        x, y = transform @ (columns + 0.5, rows + 0.5)
        write_csv(table.assign(x=x, y=y), out, digits=15)
    else:
        write_csv(table.assign(row=rows, column=columns), out)
    return table

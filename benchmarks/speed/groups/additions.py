"""Adapting, fractions, regions, splitting, areas, mosaics and change, through each interface.

The scene is a real micrograph as a GeoTIFF, mirrored out to the larger size, under a saved model of
three classes. Compare each row with the plain one of its interface. All are CPU time on one thread.
"""

from functools import partial

import numpy as np
import pandas as pd
import rasterio

import entroseg
from benchmarks.speed.case import Job, at_each_side
from benchmarks.speed.files import command, scratch
from benchmarks.speed.groups.goals import saved_model, scene_file
from benchmarks.speed.real import SIDE

SIDES = (SIDE, 4096)
METHODS = {
    "plain": lambda model, image: model.apply(image, adapt="off").labels,
    "adapting": lambda model, image: model.apply(image, adapt="on").labels,
    "fractions": lambda model, image: model.apply(image, adapt="off").fractions,
    "save": lambda model, image: model.apply(image, adapt="off").save(scratch()),
    "save regions": lambda model, image: model.apply(image, adapt="off").save(
        scratch(), regions=True
    ),
    "save split": lambda model, image: model.apply(image, adapt="off").save(scratch(), split=2),
}
OPTIONS = {
    "plain": "{image} --adapt off",
    "adapting": "{image} --adapt on",
    "fractions": "{image} --adapt off --fractions",
    "regions": "{image} --adapt off --regions",
    "split": "{image} --adapt off --split 2",
    "areas": "{image} --adapt off --truth {points}",
    "mosaic of 16": "{tiles} --adapt off --mosaic",
}
IN_A_BATCH = OPTIONS | {
    "two dates": "{image} {later} --adapt off",
    "change": "{image} {later} --adapt off --change",
}


def files(side, model):
    folder = scratch()
    paths = {"image": scene_file(side, 1.1), "later": scene_file(side, 1), "model": model}
    paths |= {"tiles": scratch(), "points": folder / "points.csv"}
    with rasterio.open(paths["image"]) as whole:
        for row, column in np.ndindex(4, 4):
            window = rasterio.windows.Window(*np.multiply((column, row, 1, 1), side // 4))
            place = {"transform": whole.window_transform(window), "width": side // 4}
            profile = whole.profile | place | {"height": side // 4}
            with rasterio.open(paths["tiles"] / f"{row}{column}.tif", "w", **profile) as tile:
                tile.write(whole.read(window=window))
    command("segment", paths["image"], "-o", folder / "map", "--model", model, "--adapt", "off")
    command("points", folder / "map", "-o", paths["points"])
    points = pd.read_csv(paths["points"])
    points.assign(**{"class": points["stratum"]}).to_csv(paths["points"], index=False)
    return paths


def library(method, side):
    model = entroseg.load_model(saved_model(taught=False))
    large, small = (entroseg.read_image(scene_file(each, 1.1)) for each in (side, SIDE))
    return Job(partial(method, model, large), partial(method, model, small), pixels=side**2)


def commanding(line, side):
    def run(paths):
        words = (word.format(**paths) for word in line.split())
        command(*words, "--model", paths["model"], "-o", scratch())

    model = saved_model(taught=False)
    return Job(partial(run, files(side, model)), partial(run, files(SIDE, model)), pixels=side**2)


LINES = {f"command, {name}": f"segment {options}" for name, options in OPTIONS.items()}
LINES |= {f"workflow, {name}": f"run {options} --cores 1" for name, options in IN_A_BATCH.items()}
CASES = at_each_side(SIDES, library, METHODS, commanding, LINES)
TARGETS = []

"""Legends, minimum sizes, polygons and the stages, on a real grey image in three classes.

It is a GeoTIFF, mirrored out to the larger size. The library's rows start from a result. The others
are whole runs, so compare them with the plain ones. All are CPU time on one thread.
"""

from functools import partial

import numpy as np

import entroseg
from benchmarks.speed.case import Job, at_each_side
from benchmarks.speed.files import command, scratch, write_geotiff
from benchmarks.speed.real import grey

SIDES = (512, 4096)
LEGEND = "label,name\n1,ground\n2,ground\n3,rest\n"
METHODS = {
    "legend": lambda result, _: result.with_legend({1: "ground", 2: "ground"}).labels,
    "minimum size": lambda result, _: result.with_min_size(50).labels,
    "save": lambda result, out: result.save(out),
    "save with polygons": lambda result, out: result.save(out, polygons=True),
}
EXTRAS = {
    "plain": "",
    "legend": "--legend {legend}",
    "minimum size": "--min-size 50",
    "regions": "--regions",
    "polygons": "--polygons",
    "all four": "--legend {legend} --min-size 50 --regions --polygons",
}
STAGES = {
    "noise": "noise {image} -o {out}.tif --gaussian 20",
    "filter": "filter {image} -o {out}.tif --name median5",
    "threshold": "threshold {image} -o {out}.tif",
    "anneal": "anneal {image} {labels} -o {out}.tif",
    "classes": "classes {image} -o {out}.tif",
    "entropy": "entropy {image} {labels}",
}


def files(side):
    folder, image = scratch(), grey(1, side)[0].image.astype(np.uint16)
    paths = {name: folder / f"{name}.tif" for name in ("image", "labels")}
    for path, pixels in zip(paths.values(), (image, 1 + (image > image.mean())), strict=True):
        write_geotiff(path, image.shape, lambda top, bottom, rows=pixels: rows[top:bottom])
    (folder / "legend.csv").write_text(LEGEND)
    return paths | {"legend": folder / "legend.csv"}


def library(method, side):
    small, result = (entroseg.segment(files(each)["image"], 3) for each in (SIDES[0], side))
    return Job(lambda: method(result, scratch()), lambda: method(small, scratch()), pixels=side**2)


def commanding(line, side):
    def run(paths):
        return command(*(word.format(**paths, out=scratch() / "out") for word in line.split()))

    return Job(partial(run, files(side)), partial(run, files(SIDES[0])), pixels=side**2)


LINES = {
    **{
        f"command, {name}": f"segment {{image}} -o {{out}} --classes 3 {x}"
        for name, x in EXTRAS.items()
    },
    **{
        f"workflow, {name}": f"run {{image}} -o {{out}} --cores 1 --classes 3 {EXTRAS[name]}"
        for name in ("plain", "all four")
    },
    **{f"stage {name}": line for name, line in STAGES.items()},
}
CASES = at_each_side(SIDES, library, METHODS, commanding, LINES)
TARGETS = []

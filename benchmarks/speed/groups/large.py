"""Images larger than the budget: `entroseg segment --memory 1G`, count unknown, on two threads.

Three classes of 16-bit pixels, 1.5 noise deviations apart. The files take up to 2 GB of disk.
"""

import json
from functools import partial

import nibabel
import numpy as np
import tifffile

from benchmarks.speed.case import Case, Job, Target, value
from benchmarks.speed.files import command, scratch, write_geotiff
from benchmarks.speed.scenes import agreement, scene
from entroseg.io.read import read_labels
from entroseg.synthesis.regions import random_regions

SCENE, VOLUME, TILE = (20_000, 20_000), (512, 512, 512), 1024
GIBIBYTE_IN_MB = 2**30 / 1e6


def noisy(truth, seed):
    noise = np.random.default_rng(seed).standard_normal(truth.shape, np.float32)
    return (2000 + 100 * (noise + np.float32(1.5) * truth)).astype(np.uint16)


def repeated(regions, shape):
    """The regions are periodic. Their period is no multiple of the tile size."""
    repeats = -(-np.array(shape) // regions.shape)
    return np.tile(regions, repeats)[tuple(map(slice, shape))]


def segmenting(path, truth, small):
    out = path.with_name("out")

    def score(_):
        labels = read_labels(next(out.glob("labels.[tno][im]*"))).pixels
        classes = json.loads((out / "summary.json").read_text())["n_classes"]
        return {"accuracy": agreement(labels, truth)["accuracy"], "classes": classes}

    np.save(path.with_name("small.npy"), small)
    return Job(
        run=lambda: command("segment", path, "-o", out, "--memory", "1G"),
        warm=lambda: command("segment", path.with_name("small.npy"), "-o", scratch()),
        score=score,
        pixels=truth.size,
    )


def geotiff(**options):
    path, truth = scratch() / "a.tif", repeated(random_regions((1900, 1900), 3, 16, seed=1), SCENE)
    write_geotiff(path, SCENE, lambda top, bottom: noisy(truth[top:bottom], top), **options)
    return segmenting(path, truth, noisy(truth[:1100, :1100], 0))


def volume(name):
    path, truth = scratch() / name, repeated(random_regions((150,) * 3, 3, 6, seed=1), VOLUME)
    image = np.stack([noisy(plane, seed) for seed, plane in enumerate(truth)])
    if name.endswith(".tif"):
        tifffile.imwrite(path, image, imagej=True, metadata={"axes": "ZYX"})
    else:
        nibabel.save(nibabel.Nifti1Image(image, np.eye(4)), path)
    return segmenting(path, truth, image[:140, :64, :64])


def seams():
    """Tiles against one single tile. A seam is the two pixels on each side of a cut."""
    folder = scratch()
    np.save(folder / "a.npy", scene((4096, 4096), dtype="uint16")[0])

    def labels(tile_size):
        command("segment", folder / "a.npy", "-o", folder / "out", "--tile-size", tile_size)
        return read_labels(folder / "out" / "labels.tif").pixels

    def score(tiled):
        differs = tiled != single
        near = np.isin(np.arange(4096), np.add.outer(range(TILE, 4096, TILE), range(-2, 2)))
        at_seam = near[:, None] | near
        return {
            "agreement": 1 - differs.mean(),
            "excess_at_seams": differs[at_seam].mean() - differs[~at_seam].mean(),
        }

    single = labels(4096)
    return Job(lambda: labels(TILE), warm=lambda: None, score=score, pixels=single.size)


FILES = {
    "20,000^2 GeoTIFF, striped": geotiff,
    "20,000^2 GeoTIFF, striped, LZW": partial(geotiff, compress="lzw"),
    "20,000^2 GeoTIFF, tiled, deflate": partial(geotiff, tiled=True, compress="deflate", zlevel=1),
    "512^3 .nii": partial(volume, "a.nii"),
    "512^3 .nii.gz": partial(volume, "a.nii.gz"),
    "512^3 TIFF": partial(volume, "a.tif"),
}
SEAMS = "4,096^2, tiles against one tile"
CASES = [
    Case(name, prepare, threads=2, clock="wall", programs=True)
    for name, prepare in (FILES | {SEAMS: seams}).items()
]
TARGETS = [
    *(Target(f"{name}: seconds", value(name, "seconds"), at_most=120) for name in FILES),
    *(Target(f"{name}: MB", value(name, "peak_mb"), at_most=GIBIBYTE_IN_MB) for name in FILES),
    Target("labels that tiling leaves alone", value(SEAMS, "agreement"), at_least=0.999),
    Target(
        "differences at seams, less those elsewhere", value(SEAMS, "excess_at_seams"), at_most=0
    ),
]

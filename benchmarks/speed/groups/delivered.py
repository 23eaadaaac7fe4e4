"""Images as they are delivered, against the same pixels in one TIFF.

`entroseg segment --memory 1G`, count unknown, on two threads, by CPU time. Three classes of 16-bit
pixels. The files take up to 1 GB of disk.
"""

from functools import partial

import numpy as np
import rasterio
import tifffile
import zarr

from benchmarks.speed.case import Case, Target, ratio, value
from benchmarks.speed.files import UTM, scratch
from benchmarks.speed.groups.large import GIBIBYTE_IN_MB, VOLUME, noisy, repeated, segmenting
from entroseg.synthesis.regions import random_regions

SCENE, BANDS = (10_000, 10_000), 4
COG = {"tiled": True, "blockxsize": 512, "blockysize": 512, "compress": "deflate", "zlevel": 1}


def one_tiff(folder, image):
    tifffile.imwrite(folder / "a.tif", image, imagej=True, metadata={"axes": "ZYX"})
    return folder / "a.tif"


def slices(folder, image):
    (folder / "slices").mkdir()
    for number, plane in enumerate(image):
        tifffile.imwrite(folder / "slices" / f"s{number}.tif", plane)
    return folder / "slices"


def ome_zarr(folder, image, chunks):
    group = zarr.create_group(folder / "a.ome.zarr")
    group.create_array("0", data=image, chunks=chunks)
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 1]}]}
    axes = [{"name": name, "type": "space"} for name in "zyx"]
    group.attrs["ome"] = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": [level]}]}
    return folder / "a.ome.zarr"


def volume(save):
    truth = repeated(random_regions((150,) * 3, 3, 6, seed=1), VOLUME)
    image = np.stack([noisy(plane, seed) for seed, plane in enumerate(truth)])
    return segmenting(save(scratch(), image), truth, image[:140, :64, :64])


def scene(files, **options):
    folder = scratch() / "scene"
    folder.mkdir()
    truth = repeated(random_regions((1900, 1900), 3, 16, seed=1), SCENE)
    for number, seeds in enumerate(np.split(np.arange(BANDS), files)):
        profile = {"count": len(seeds), "dtype": "uint16", "nodata": 0, **UTM, **options}
        with rasterio.open(folder / f"B{number}.tif", "w", "GTiff", *SCENE, **profile) as file:
            file.write(np.stack([noisy(truth, seed) for seed in seeds]))
    small = np.dstack([noisy(truth[:1100, :1100], seed) for seed in range(BANDS)])
    return segmenting(folder if files > 1 else folder / "B0.tif", truth, small)


JOBS = {
    "512^3, one TIFF": partial(volume, one_tiff),
    "512^3, slices": partial(volume, slices),
    "512^3, OME-Zarr in cubes of 64": partial(volume, partial(ome_zarr, chunks=(64, 64, 64))),
    "512^3, OME-Zarr in planes": partial(volume, partial(ome_zarr, chunks=(1, 512, 512))),
    "10,000^2 x 4, one TIFF": partial(scene, 1),
    "10,000^2 x 4, band files": partial(scene, BANDS),
    "10,000^2 x 4 deflated, one TIFF": partial(scene, 1, **COG),
    "10,000^2 x 4 deflated, band files": partial(scene, BANDS, **COG),
}
CASES = [Case(name, prepare, threads=2, programs=True) for name, prepare in JOBS.items()]
TARGETS = [
    *(
        Target(f"{name}: times one TIFF", ratio(name, one), at_most=1.5)
        for name in JOBS
        if name != (one := name.rpartition(", ")[0] + ", one TIFF")
    ),
    *(Target(f"{name}: MB", value(name, "peak_mb"), at_most=GIBIBYTE_IN_MB) for name in JOBS),
]

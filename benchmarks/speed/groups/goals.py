"""The goals of this release, on real images with default settings.

Rows on one thread are CPU time. Those on two threads or cores are by the wall clock.
ENTROSEG_OLD names a checkout of release 0.2.
"""

import subprocess
import sys
from functools import partial

import numpy as np
import rasterio
from PIL import Image

import entroseg
from benchmarks.speed.case import Case, Job, Target, ratio, value
from benchmarks.speed.files import command, earlier_release, scratch, write_geotiff
from benchmarks.speed.groups import headline
from benchmarks.speed.real import SIDE, crops, each, grey
from benchmarks.speed.scenes import identical
from entroseg.io.digests import digest

LARGE, HUGE, BATCH = 8192, 20_000, 2000
MEBIBYTE_IN_MB = 2**20 / 1e6


def small_command():
    """Each image is timed beside the imports, so that both meet the same load on the machine."""
    folder, cases = scratch(), grey(20)
    imports = [sys.executable, "-c", "import numpy, numba, tifffile"]

    def label(case):
        path = folder / f"{case.name.replace('/', '-')}-{len(case.image)}.png"
        if not path.exists():
            Image.fromarray(case.image).save(path)
        command("segment", path, "-o", scratch())
        return np.empty(0)

    def start(_):
        subprocess.run(imports, check=True)
        return np.empty(0)

    def run():
        jobs = [each(work, [case]) for case in cases for work in (label, start)]
        return np.reshape([job.score(job.run())["seconds"] for job in jobs], (-1, 2))

    def score(times):
        return dict(zip(("seconds", "imports"), np.median(times, axis=0), strict=True))

    return Job(run, warm=lambda: label(cases[0]), score=score)


def scene_file(side, gain):
    """A micrograph of three phases, mirrored out, as a tiled and deflated GeoTIFF of 16 bits."""
    path, image = scratch() / "scene.tif", grey(5)[3].image
    mirrored = np.pad(np.arange(SIDE), (0, side - SIDE), "symmetric")

    def rows(top, bottom):
        levels = image[mirrored[top:bottom]][:, mirrored]
        finer = np.random.default_rng(top).random(levels.shape, np.float32)
        return ((levels + finer) * np.float32(40 * gain)).astype(np.uint16)

    write_geotiff(path, (side, side), rows, tiled=True, compress="deflate", zlevel=1)
    return path


def saved_model(taught, env=None):
    """Of the micrograph itself, which is a tenth darker than the large scene."""
    folder, image = scratch(), scene_file(SIDE, 1)
    zones = folder / "zones.tif"
    marks = np.array(Image.open(grey(5)[3].files["zones_path"]))
    write_geotiff(zones, marks.shape, lambda top, bottom: marks[top:bottom])
    command("segment", image, "-o", folder / "fit", *["--zones", zones] * taught, env=env)
    return folder / "fit" / "model.json"


def large_command(taught, side=LARGE, earlier=False):
    env = earlier_release() if earlier else None
    model = saved_model(taught, env)

    def run(path):
        command("segment", path, "-o", out := scratch(), "--model", model, env=env)
        return out

    def score(out):
        return {"digest": [digest(out / name) for name in ("labels.tif", "classes.csv")]}

    small, large = (scene_file(each, 1.1) for each in (2 * SIDE, side))
    return Job(partial(run, large), partial(run, small), score, pixels=side**2)


def large_library():
    model = entroseg.load_model(saved_model(taught=False))

    def run(path):
        with rasterio.open(path) as file:
            labels, profile = model.apply(file.read(1)).labels, file.profile | {"dtype": "uint8"}
        with rasterio.open(scratch() / "labels.tif", "w", **profile) as file:
            file.write(labels, 1)

    small, large = (scene_file(each, 1.1) for each in (2 * SIDE, LARGE))
    return Job(partial(run, large), partial(run, small), pixels=LARGE**2)


def batch(earlier=False):
    env, many, few = earlier_release() if earlier else None, scratch(), scratch()
    for folder, count in ((many, BATCH), (few, 40)):
        for number, crop in enumerate(crops(count, 128)):
            Image.fromarray(crop).save(folder / f"{number:04}.png", compress_level=1)

    def run(folder):
        command("run", folder, "-o", scratch(), "--cores", 2, env=env)

    return Job(partial(run, many), partial(run, few))


def reproduction(earlier=False):
    """What ./run starts once it has installed, with no kernel compiled."""
    env = earlier_release() if earlier else {}

    def run():
        cold = env | {"NUMBA_CACHE_DIR": str(scratch())}
        command("reproduce", "-o", scratch(), "--cores", 2, env=cold)

    return Job(run, warm=lambda: None)


program = partial(Case, programs=True)
on_two_cores = partial(program, clock="wall")
PEERS = ("512", "512, nipy", "2,048", "2,048, nipy", "2,048, GRASS i.smap")
MODELS = {"searched": False, "taught": True}
CASES = [
    *(case for case in headline.CASES if case.name in PEERS),
    program("512, command", small_command),
    Case("8,192, searched, library with a plain read and write", large_library, runs=3),
    *(
        case
        for name, taught in MODELS.items()
        for job in [partial(large_command, taught)]
        for case in (
            program(f"8,192, {name}", job, runs=3),
            on_two_cores(f"8,192, {name}, two threads", job, threads=2, runs=3),
        )
    ),
    program("8,192, taught, 0.2", partial(large_command, True, earlier=True)),
    on_two_cores("batch", batch),
    on_two_cores("batch, 0.2", partial(batch, earlier=True)),
    on_two_cores("./run", reproduction),
    on_two_cores("./run, 0.2", partial(reproduction, earlier=True)),
    program("20,000, taught", partial(large_command, True, HUGE)),
]
TARGETS = [
    *headline.AGAINST_PEERS,
    Target(
        "512: the command over the imports of numpy, numba and tifffile",
        lambda rows: rows["512, command"]["seconds"] / rows["512, command"]["imports"],
        at_most=2.5,
    ),
    Target(
        "8,192, searched: the command over the library",
        ratio("8,192, searched", "8,192, searched, library with a plain read and write"),
        at_most=1.5,
    ),
    Target("8,192, taught: over 0.2", ratio("8,192, taught", "8,192, taught, 0.2"), at_most=0.5),
    *(
        target
        for name in MODELS
        for pair in [(f"8,192, {name}", f"8,192, {name}, two threads")]
        for target in (
            Target(f"8,192, {name}: gain from two threads", ratio(*pair), at_least=1.7),
            Target(f"8,192, {name}: same files on two", identical(*pair), at_least=1),
        )
    ),
    Target("2,000 small images: over 0.2", ratio("batch", "batch, 0.2"), at_most=0.5),
    Target("./run with a cold cache: over 0.2", ratio("./run", "./run, 0.2"), at_most=0.6),
    Target(
        "400 megapixels, taught: MiB",
        lambda rows: value("20,000, taught", "peak_mb")(rows) / MEBIBYTE_IN_MB,
        at_most=512,
    ),
]

"""The command from start to end, by the wall clock, and the step that a batch calls in a loop."""

from functools import partial

from PIL import Image

import entroseg
from benchmarks.speed.case import Case, Job, Target, difference, value
from benchmarks.speed.files import command, scratch, write_geotiff
from benchmarks.speed.scenes import scene
from entroseg.steps.request import Inputs
from entroseg.steps.segment_image import segment_image


def small_file(name, side=256):
    path = scratch() / name
    if name.endswith(".png"):
        Image.fromarray(scene((side, side))[0]).save(path)
    else:
        image = scene((side, side), dtype="uint16")[0]
        write_geotiff(path, image.shape, lambda top, bottom: image[top:bottom])
    return path


def warm(name, *options):
    path = small_file(name)
    return Job(lambda: command("segment", path, "-o", scratch(), *options))


def cold():
    path = small_file("a.png")

    def run():
        empty_cache = {"NUMBA_CACHE_DIR": str(scratch())}
        return command("segment", path, "-o", scratch(), env=empty_cache)

    return Job(run, warm=lambda: None, score=lambda said: {"announced": int("Compiling" in said)})


def measuring():
    path = small_file("a.png")
    command("segment", path, "-o", path.with_name("out"))
    return Job(lambda: command("entropy", path, path.with_name("out") / "labels.png"))


def step(name):
    inputs = Inputs(image=small_file(name, 128))
    return Job(lambda: segment_image(inputs, scratch()))


def library():
    image = scene((128, 128))[0]
    return Job(lambda: entroseg.segment(image))


timed_command = partial(Case, threads=2, clock="wall", programs=True)
CASES = [
    timed_command("--help", lambda: Job(lambda: command("--help"))),
    timed_command("segment --help", lambda: Job(lambda: command("segment", "--help"))),
    timed_command("256 x 256 PNG", partial(warm, "a.png")),
    timed_command("256 x 256 PNG, no search figure", partial(warm, "a.png", "--no-search-figure")),
    timed_command("256 x 256 GeoTIFF", partial(warm, "a.tif")),
    timed_command("256 x 256 PNG, first compilation", cold),
    timed_command("entropy, 256 x 256 PNG", measuring),
    Case("128 x 128, library", library),
    Case("128 x 128 PNG, step", partial(step, "a.png")),
    Case("128 x 128 GeoTIFF, step", partial(step, "a.tif")),
]
COLD = "256 x 256 PNG, first compilation"
TARGETS = [
    Target("`entroseg --help`, seconds", value("--help", "seconds"), at_most=0.3),
    Target("256 x 256, command to files, seconds", value("256 x 256 PNG", "seconds"), at_most=3),
    Target("first compilation, seconds", difference(COLD, "256 x 256 PNG", "seconds"), at_most=30),
    Target("first compilation is announced", value(COLD, "announced"), at_least=1),
    Target(
        "a small image's files and tables, seconds",
        difference("128 x 128 PNG, step", "128 x 128, library", "seconds"),
    ),
]

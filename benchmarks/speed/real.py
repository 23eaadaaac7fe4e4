"""Jobs on the real images of LABELLED.csv, which are timed one by one."""

import hashlib
import sys
from dataclasses import replace

import numpy as np

from benchmarks.speed.case import Job
from benchmarks.stopwatch import clocks

SIDE = 512


def images():
    from benchmarks.quality.cases import real_cases

    return real_cases() or sys.exit("Set ENTROSEG_DATA to the folder that holds LABELLED.csv.")


def grey(count, side=SIDE, most_classes=255):
    """An even spread of the grey images of 512 x 512, mirrored out to `side`."""
    cases = [case for case in images() if case.image.shape == (SIDE, SIDE)]
    cases = [case for case in cases if case.classes <= most_classes]
    chosen = [cases[int((n + 0.5) * len(cases) / count)] for n in range(count)]
    return [
        replace(case, image=np.pad(case.image, (0, side - SIDE), "symmetric"), reading={})
        for case in chosen
    ]


def crops(count, side):
    """Random squares from an even spread of the flat images of 8 bits, in grey or colour."""
    pictures = [case.image for case in images() if case.truth.ndim == 2]
    pictures = [p for p in pictures if p.dtype == np.uint8 and p.shape[2:] in ((), (3,))]
    pictures, random = [p for p in pictures if min(p.shape[:2]) >= side], np.random.default_rng(0)
    for number in range(count):
        picture = pictures[number * len(pictures) // count]
        top, left = random.integers(np.subtract(picture.shape[:2], side - 1))
        yield picture[top : top + side, left : left + side]


def seconds(run, clock="cpu"):
    """What `run` returns, and the time that it took."""
    before = clocks()
    output = run()
    return output, clocks()[clock == "cpu"] - before[clock == "cpu"]


def each(label, cases, clock="cpu", runs=2):
    """The job of `label(case)` on each case. Its time is the median of their fastest runs."""

    def run():
        trials = [[seconds(lambda c=case: label(c), clock) for _ in range(runs)] for case in cases]
        return [(tries[0][0], min(time for _, time in tries)) for tries in trials]

    def score(found):
        labels, times = zip(*found, strict=True)
        return {
            "seconds": np.median(times),
            "slowest": max(times),
            "images": len(times),
            "digest": hashlib.sha256(b"".join(each.tobytes() for each in labels)).hexdigest(),
        }

    corner = replace(cases[0], image=cases[0].image[:128, :128].copy())
    return Job(run, warm=lambda: label(corner), score=score)

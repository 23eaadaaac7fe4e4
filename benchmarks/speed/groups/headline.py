"""Real images beside the peers, with default settings and the count unknown. The peers are told it.

A time is the median over the images. The peers' times include their blurred start, but not GRASS's
import and export of the pixels.
"""

from functools import partial
from importlib import import_module

import numpy as np

import entroseg
from benchmarks.speed.case import Case, Job, Target, ratio, value
from benchmarks.speed.groups import entropy
from benchmarks.speed.real import each, grey, images, seconds
from benchmarks.speed.scenes import identical, labelling, scene

# nipy would take minutes on one large image of many classes.
SMALL, LARGE = partial(grey, 20), partial(grey, 5, 2048, most_classes=8)


def segmented(case):
    return entroseg.segment(case.image, **case.reading)


def ours(cases, clock="cpu"):
    return each(lambda case: segmented(case).labels, cases(), clock)


def peer(module, name, cases):
    function = getattr(import_module(f"benchmarks.peers.{module}"), name)
    return each(lambda case: function(case.image, case.classes), cases(), runs=1)


def every_image():
    """The slowest are timed again, in case a kernel was compiled for them."""
    cases = images()

    def pace(case):
        return 1e9 * seconds(lambda: segmented(case))[1] / case.truth.size

    def run():
        paces = {case: pace(case) for case in cases}
        for case in sorted(cases, key=paces.get)[-20:]:
            paces[case] = min(paces[case], pace(case))
        return paces

    def score(paces):
        median, slowest = np.median(list(paces.values())), max(paces, key=paces.get)
        large = [pace for case, pace in paces.items() if case.truth.size >= 256**2]
        return {
            "images": len(paces),
            "ns_per_pixel": median,
            "slowest_image": slowest.name,
            "slowest_over_median": paces[slowest] / median,
            "from_256x256": max(large) / median,
        }

    return Job(run, warm=lambda: segmented(cases[0]), score=score)


def recutting():
    """One class more than was found, as a share of the first call."""
    cases = SMALL()

    def share(case):
        result, first = seconds(lambda: segmented(case))
        most = result.model.summary()["most_classes"]
        count = result.n_classes + (1 if result.n_classes < most else -1)
        again = seconds(lambda: result.with_classes(count))[1]
        return again, again / first

    def score(found):
        return dict(zip(("seconds", "share"), np.median(found, axis=0), strict=True))

    return Job(lambda: list(map(share, cases)), warm=lambda: share(cases[0]), score=score)


def synthetic():
    return labelling(lambda image: entroseg.segment(image).labels)


def twelve_bands():
    image = scene(dtype="uint16", bands=12)[0]

    def memberships(pixels):
        return entroseg.segment(pixels, channel_axis=-1).memberships

    return Job(
        lambda: memberships(image),
        warm=lambda: memberships(image[:128, :128]),
        score=lambda shares: {"classes": len(shares)},
        pixels=image[..., 0].size,
    )


def beyond_classes(rows):
    return rows[MEMORY]["bytes_per_pixel"] - 4 * rows[MEMORY]["classes"]


MEMORY, EVERY = "twelve 16-bit bands, with memberships", "every image"
ENTROPIES = ("4 neighbours", "8 neighbours")
CASES = [
    Case("512", partial(ours, SMALL)),
    Case("512, two threads", partial(ours, SMALL, "wall"), threads=2),
    Case("512, nipy", partial(peer, "fields", "nipy", SMALL)),
    Case("512, with_classes", recutting),
    Case("2,048", partial(ours, LARGE)),
    Case("2,048, two threads", partial(ours, LARGE, "wall"), threads=2),
    Case("2,048, nipy", partial(peer, "fields", "nipy", LARGE)),
    Case("2,048, GRASS i.smap", partial(peer, "gis", "smap", LARGE)),
    Case(EVERY, every_image),
    Case("synthetic", synthetic),
    Case(MEMORY, twelve_bands),
    *(case for case in entropy.CASES if case.name.removesuffix(", NumPy") in ENTROPIES),
]
AGAINST_PEERS = [
    Target("512: times faster than nipy", ratio("512, nipy", "512"), at_least=20),
    Target("2,048: times faster than nipy", ratio("2,048, nipy", "2,048"), at_least=70),
    Target("2,048: times faster than i.smap", ratio("2,048, GRASS i.smap", "2,048"), at_least=6),
]
TARGETS = [
    *AGAINST_PEERS,
    Target("Slowest per pixel, over the median", value(EVERY, "slowest_over_median"), at_most=4),
    Target("The same, among images from 256 x 256 up", value(EVERY, "from_256x256")),
    Target("with_classes, over the first call", value("512, with_classes", "share"), at_most=0.2),
    *(
        target
        for size in ("512", "2,048")
        for target in (
            Target(f"{size}: gain from two threads", ratio(size, f"{size}, two threads"), 1.7),
            Target(f"{size}: same labels on two", identical(size, f"{size}, two threads"), 1),
        )
    ),
    *entropy.TARGETS[: len(ENTROPIES)],
    Target("Twelve bands: bytes a pixel, less 4 a class", beyond_classes, at_most=16),
]

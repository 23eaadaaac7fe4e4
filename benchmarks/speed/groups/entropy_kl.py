"""Zhao's claim that the published rule is much faster than ISODATA and region growing.

Three classes four deviations apart, their number not known to the methods. i.segment gives regions,
so its accuracy is an upper bound: each region counts as its commonest true class. SAGA's time
includes its start-up.
"""

from dataclasses import replace
from functools import partial

from benchmarks.speed.case import Case, Target, ratio
from benchmarks.speed.scenes import labelling, scene
from entroseg.measure.agreement import count_agreement

SIZES = (128, 1024)
clear_scene = partial(labelling, separation=4)


def published(image):
    from entroseg.published.entropy_kl import entropy_kl
    from entroseg.published.segmenter import HmrfFcm

    return entropy_kl(HmrfFcm(image)).labels


def isodata(shape):
    from benchmarks.peers import gis

    return clear_scene(gis.isodata, shape)


def region_growing(shape):
    from benchmarks.peers import gis

    def score(regions):
        counts = count_agreement(regions, scene(shape)[1]).counts
        return {"accuracy": counts.max(axis=1).sum() / counts.sum(), "classes": len(counts)}

    return replace(clear_scene(gis.region_growing, shape), score=score)


PEERS = {"SAGA ISODATA": isodata, "GRASS i.segment": region_growing}
CASES = [
    Case(f"{name}, {size} x {size}", partial(prepare, (size, size)), programs=name in PEERS)
    for size in SIZES
    for name, prepare in {"entropy-KL": partial(clear_scene, published), **PEERS}.items()
]
TARGETS = [
    Target(
        f"Times faster than {peer}, {size} x {size}",
        ratio(f"{peer}, {size} x {size}", f"entropy-KL, {size} x {size}"),
    )
    for peer in PEERS
    for size in SIZES
]

"""Other tools at their best settings, on the same cases. They are handed speckle in logarithms.
Sauvola's threshold runs on angiograms and documents alone; GRASS and SAGA do not take the volume.
"""

import shutil
import sys
import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np

from benchmarks.peers import clustering, fields, gis
from benchmarks.quality.cases import mosaic_cases, real_cases, synthetic_cases
from benchmarks.quality.tables import counts, grouped, iou_by_kind
from benchmarks.quality.trials import Trial

# Name: the peer, the count that it is told, and the module or program that it needs.
PEERS = {
    "TV denoising, peaks": (clustering.tv_peaks, "unknown", None),
    "median, k-means, silhouette": (clustering.median_silhouette, "unknown", None),
    "mixture, BIC": (clustering.mixture_bic, "unknown", None),
    "SAGA ISODATA": (gis.isodata, "unknown", "saga_cmd"),
    "k-means, always 2": (clustering.kmeans, "always 2", None),
    "k-means": (clustering.kmeans, "given", None),
    "k-means, blurred": (clustering.kmeans_blurred, "given", None),
    "mixture": (clustering.mixture, "given", None),
    "TV denoising, k-means": (clustering.tv_kmeans, "given", None),
    "Sauvola": (clustering.sauvola, "given", None),
    "nipy": (fields.nipy, "given", "nipy"),
    "gco with refits": (fields.gco_refits, "given", "gco"),
    "GRASS i.smap": (gis.smap, "given", "grass"),
}


def measure(bench):
    sets = {"synthetic": synthetic_cases(), "real": real_cases(), "mosaics": mosaic_cases()}
    trials = []
    for name, (peer, count, needs) in PEERS.items():
        if needs and not (find_spec(needs) or shutil.which(needs)):
            print(f"{name} is left out: it needs {needs}.", file=sys.stderr)
            continue
        trials += [
            Trial(case, partial(_labels, peer, count), {"peer": name, "count": count, "set": part})
            for part, cases in sets.items()
            for case in cases
            if _suits(peer, case) and (part != "mosaics" or count == "unknown")
        ]
    return bench.run(trials)


def tables(rows):
    rows = rows.assign(peer=rows["peer"] + np.where(rows["count"] == "given", " (told)", ""))
    synthetic, real, mosaics = (rows[rows["set"] == s] for s in ("synthetic", "real", "mosaics"))
    if len(synthetic):
        yield grouped(synthetic, "peer", counts).rename(columns={"peer": "synthetic"})
        unknown = synthetic[synthetic["count"] == "unknown"]
        right = 100 * unknown.pivot_table("right", "kind", "peer", sort=False)
        yield right.reset_index(names="count right, %")
    if len(real):
        table = grouped(real, "peer", iou_by_kind).round(3)
        # A mean over fewer sets cannot be set beside the others.
        table["score"] = table["score"].where(table.notna().all(axis=1))
        yield table.set_index("peer").T.reset_index(names="real")
    if len(mosaics):
        yield grouped(mosaics, "peer", counts).rename(columns={"peer": "mosaics"})


def _suits(peer, case):
    if peer is clustering.sauvola:
        return case.kind in ("angiogram", "document")
    return case.truth.ndim == 2 or peer not in (gis.smap, gis.isodata)


def _labels(peer, count, case):
    classes = {"given": [case.classes], "always 2": [2], "unknown": []}[count]
    if classes == [1]:
        return np.ones(case.truth.shape, np.uint8)
    image = np.log(case.image) if case.kind == "speckle" else case.image
    reading = {name: value for name, value in case.reading.items() if name != "spacing"}
    with warnings.catch_warnings(action="ignore"):
        return peer(image, *classes, **reading)

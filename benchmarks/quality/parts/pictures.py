"""scikit-image's pictures, count unknown. Whether `coins` is cut into bands is judged on its
background: the share of the picture's frame, 8 pixels wide, that has one label. The label maps are
in pictures.png.
"""

from dataclasses import replace

import numpy as np
import skimage.data

from benchmarks.quality.cases import UNLABELLED, Case
from benchmarks.quality.tables import targets
from benchmarks.quality.trials import Trial
from entroseg.figures.panels import draw_panels
from entroseg.figures.style import save_figure, show_image, show_labels

PICTURES = {"page": 2, "grass": 1, "gravel": 1, "coins": 2}


def picture_cases():
    """The truth of coins is its frame, which is all background."""
    cases = [
        Case(name, "picture", getattr(skimage.data, name)(), k) for name, k in PICTURES.items()
    ]
    frame = np.pad(np.full(np.subtract(cases[-1].image.shape, 16), UNLABELLED, np.uint8), 8)
    return [*cases[:-1], replace(cases[-1], truth=frame)]


def measure(bench):
    cases = {case.name: case for case in picture_cases()}
    rows = bench.run(Trial(case, keep_labels=True) for case in cases.values())
    if rows.empty:
        return rows
    above = [(show_image, cases[name].image, name) for name in rows["case"]]
    below = [(show_labels, row.labels, f"{row.found} found") for row in rows.itertuples()]
    save_figure(draw_panels([above, below], width=12), bench.folder / "pictures.png", dpi=110)
    return rows.drop(columns=["labels", "iou"]).rename(columns={"accuracy": "frame"})


def tables(rows):
    yield rows[["case", "classes", "found", "frame"]]
    counted, coins = rows[rows["case"] != "coins"], rows[rows["case"] == "coins"]
    yield targets(
        ("page, grass and gravel counted right", counted["right"].sum(), 3),
        ("frame of coins in one class", coins["frame"].mean(), 0.95),
    )

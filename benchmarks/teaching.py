"""How soon a stroke shows in the labels, and what painting where the teacher points is worth.

python -m benchmarks.teaching latency
ENTROSEG_DATA=FOLDER python -m benchmarks.teaching pointing|pointing-held-out
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import skimage.data
import tifffile
from scipy import ndimage

import entroseg
from benchmarks.peers.forest import TREES, WIDEST
from benchmarks.quality.strokes import (
    first_strokes,
    flat_sets,
    is_held_out,
    mean_iou,
    truth_of,
    zones_of,
)

# The scene's side, and the corner of a view of 1,024 pixels a side that cuts through nine tiles.
SCENE, CORNER = 10_000, 4300
STROKE_RADIUS = 6


def slide_strokes(image, count):
    """Dashes of 5 by 40 pixels on three classes of the slide, as windows and their paint.

    Every fourth contradicts the unaided result, so that there is something to correct.
    """
    classes = entroseg.segment(image, 3, channel_axis=-1).labels
    random = np.random.default_rng(0)
    for at in range(count):
        inside = ndimage.binary_erosion(classes == at % 3 + 1, iterations=3)[:-5, :-40]
        y, x = random.choice(np.argwhere(inside))
        window = np.s_[y : y + 5, x : x + 40]
        yield window, (classes[window] == at % 3 + 1) * np.uint8((at + (at % 4 == 3)) % 3 + 1)


def forest_seconds(image, zones):
    """To fit and predict, with the features already computed."""
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

    planes = multiscale_basic_features(image, sigma_max=WIDEST[2], channel_axis=-1, workers=1)
    flat, times = np.ascontiguousarray(planes.reshape(-1, planes.shape[-1])), []
    for _ in range(3):
        start = time.process_time()
        trees = RandomForestClassifier(TREES, random_state=0)
        trees.fit(planes[zones > 0], zones[zones > 0]).predict(flat)
        times.append(time.process_time() - start)
    return np.median(times)


def stroke_seconds(teacher, strokes, screen):
    """Medians from `paint` to the labels on screen and to all else, at five strokes a class."""
    rows, centre = [], tuple((part.start + part.stop) / 2 for part in screen)
    for at, (window, marks) in enumerate(strokes):
        pairs = zip(window, screen, strict=True)
        moved = tuple(slice(part.start + on.start, part.stop + on.start) for part, on in pairs)
        start = time.process_time()
        teacher.paint(marks, moved)
        if at >= 14:
            view = teacher.view(centre=centre)
            first, seconds = view.preview(screen), time.process_time() - start
            view.finish()
            final = view.preview(screen)
            rows.append((seconds, time.process_time() - start, 100 * np.mean(first == final)))
    return np.median(rows[1:], axis=0)


def latency(folder):
    entroseg.set_threads(1)
    slide, rows = skimage.data.immunohistochemistry(), []
    mirrored = np.pad(slide, [(0, 512), (0, 512), (0, 0)], "symmetric")
    tifffile.imwrite(folder / "slide.tif", slide)
    tiles = (
        mirrored[y % 1024 :, x % 1024 :][:512, :512]
        for y in range(0, SCENE, 512)
        for x in range(0, SCENE, 512)
    )
    layout = {"shape": (SCENE, SCENE, 3), "dtype": "u1", "tile": (512, 512)}
    tifffile.imwrite(folder / "scene.tif", tiles, **layout, compression="zlib")
    in_view = np.roll(mirrored, -CORNER, axis=(0, 1))
    for name, image, corner in (("slide", slide, 0), ("scene", in_view, CORNER)):
        strokes, zones = list(slide_strokes(image, 24)), np.zeros(image.shape[:2], np.uint8)
        for window, marks in strokes:
            zones[window] = marks
        screen = tuple(slice(corner, corner + side) for side in zones.shape)
        for way in ("from scratch", "correcting"):
            with entroseg.Teacher(
                folder / f"{name}.tif", folder / name / way, classes=3
            ) as teacher:
                teacher.from_scratch = way == "from scratch"
                measured = stroke_seconds(teacher, strokes, screen)
            rows.append((name, way, *measured, forest_seconds(image, zones)))
    columns = ["image", "way", "on screen", "all", "% final", "forest"]
    table = pd.DataFrame(rows, columns=columns)
    print(table.assign(times_as_fast=table.forest / table["on screen"]).round(3).to_string())


def scores_after_strokes(case, folder, count, random):
    """After each further stroke: a dab of the true class where the teacher points, or at random."""
    truth, mask = truth_of(case), folder.with_suffix(".npy")
    np.save(mask, case.reading["mask"].astype(np.uint8))
    with entroseg.Teacher(case.files["path"], folder, mask=mask, classes=case.classes) as teacher:
        teacher.from_scratch, scores = True, []
        for label in set(np.unique(truth[truth > 0]).tolist()) - {*teacher.classes.labels}:
            teacher.add_class(label=label)
        teacher.paint(first_strokes(zones_of(case), 2))
        known = (truth > 0) & case.reading["mask"]
        # A user who cannot tell the class at a place paints at the nearest one where they can.
        nearest = ndimage.distance_transform_edt(~known, return_indices=True)[1]
        while True:
            view = teacher.view()
            scores.append(mean_iou(view.labels, truth[view.window]))
            if len(scores) > count:
                return scores
            place = random.choice(np.argwhere(known)) if random else view.most_doubtful()
            y, x = nearest[:, *place]
            rows, columns = np.ogrid[: truth.shape[0], : truth.shape[1]]
            dab = (np.hypot(rows - y, columns - x) <= STROKE_RADIUS) & (truth == truth[y, x])
            teacher.paint(np.where(dab, truth, teacher.strokes()))


def pointing(folder, held_out):
    """On up to four images of each set. The rule was chosen on the sets that are not held out."""
    rows = []
    for kind, cases in flat_sets().items():
        for at, case in enumerate(cases[:4] if is_held_out(kind) == held_out else []):
            pointed = scores_after_strokes(case, folder / f"{kind}-{at}", 5, None)
            seeds = {folder / f"{kind}-{at}-{n}": np.random.default_rng(n) for n in range(3)}
            chance = np.mean([scores_after_strokes(case, p, 12, r) for p, r in seeds.items()], 0)
            rows.append((kind, pointed[0], pointed[5], chance[5], chance[12]))
    columns = ["set", "start", "5 pointed", "5 at random", "12 at random"]
    table = pd.DataFrame(rows, columns=columns).groupby("set").mean()
    table["margin"] = table["5 pointed"] - table["12 at random"]
    print(pd.concat([table, table.agg(["mean", "sem"])]).round(3).to_string())
    print(f"{len(rows)} images")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1] == "latency":
            latency(Path(scratch))
        else:
            pointing(Path(scratch), {"pointing": False, "pointing-held-out": True}[sys.argv[1]])

"""What a batch knows beyond its samples: dates, tiles, and strokes that teach the others."""

import json

import numpy as np
import pandas as pd
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import entroseg
from entroseg.io.read import read_labels
from entroseg.steps.request import Inputs
from entroseg.steps.segment_image import segment_image
from entroseg.synthesis.regions import parcels

COLUMNS = np.indices((48, 60))[1]


def noisy(values, seed=0):
    return (values + np.random.default_rng(seed).normal(0, 5, np.shape(values))).astype(np.uint8)


def save_map(path, values, row=0, column=0):
    bands = values.reshape(-1, *values.shape[-2:])
    transform = rasterio.Affine(10, 0, 5e5 + 10 * column, 0, -10, 5e6 - 10 * row)
    path.parent.mkdir(exist_ok=True)
    with rasterio.open(
        path, "w", "GTiff", *bands.shape[::-1], "EPSG:32631", transform, "uint8"
    ) as file:
        file.write(bands)


@pytest.mark.parametrize("shared", [True, False])
def test_dates_under_cloud(project, shared):
    lines = ["image,mask,truth"]
    for date, edge, clear in (("may", 30, 60), ("june", 30, 0), ("july", 20, 50)):
        save_map(project.root / f"{date}.tif", noisy(np.where(edge > COLUMNS, 60, 160), edge))
        save_map(project.root / f"{date}_clear.tif", np.uint8(clear > COLUMNS))
        lines.append(f"{date}.tif,{date}_clear.tif,truth.tif")
    save_map(project.root / "truth.tif", np.uint8(COLUMNS >= 30) + 7)
    (project.root / "dates.csv").write_text("\n".join(lines))
    batch = {"shared_model": shared, "change": shared}
    rows = project.run_steps("dates.csv", batch=batch, segmentation={"classes": 2})
    assert [row["status"] for row in rows.values()] == ["ok", "empty", "ok"]
    assert [float(row["masked_area"]) / 4800 for row in rows.values()] == [0, 60, 10]
    pooled = pd.read_csv(project.out / "pooled_confusion.csv", index_col="class")
    assert (pooled / 48).to_dict("list") == {"truth_7": [50, 10], "truth_8": [0, 50]}
    if shared:
        change = pd.read_csv(project.out / "change/change.csv", dtype={"from_class": str})
        areas = change.set_index(["from", "to", "from_class", "to_class"])["area"]["may", "july"]
        assert (areas[areas > 0] / 4800).to_dict() == {
            **{("1", "1"): 20, ("1", "2"): 10},
            **{("2", "2"): 20, ("2", "(no label)"): 10},
        }
        moves = read_labels(project.out / "change/may--july.tif").pixels
        assert_array_equal(moves, np.take([1001, 1001, 1002, 2002, 2002, 0], COLUMNS // 10))


@pytest.mark.parametrize("overlap", [0, 9])
def test_tiles_give_the_map_and_the_totals_of_the_whole(project, overlap):
    covers = parcels((70, 80), 3, 8)
    scene = noisy(np.array([60 + 20 * covers, 200 - 30 * covers]))
    save_map(project.root / "whole.tif", scene)
    for top, bottom in ((0, 30 + overlap), (30, 70)):
        for left, right in ((45 - overlap, 80), (0, 45)):
            tile = scene[:, top:bottom, left:right]
            save_map(project.images / f"{70 - top}_{left}.tif", tile, top, left)
    entroseg.segment(project.root / "whole.tif").save(whole := project.root / "w", regions=True)
    assert list(project.run_steps(inputs={"mosaic": True}, extras={"regions": True})) == ["mosaic"]
    for name in ("labels.tif", "classes.csv", "regions.csv"):
        assert (project.out / "samples/mosaic" / name).read_bytes() == (whole / name).read_bytes()
    for band, values in enumerate(scene):
        for left in (0, 40):
            save_map(
                project.root / f"bands/{left}_B{band}.tif", values[:, left : left + 40], 0, left
            )
    project.run_steps("bands", inputs={"mosaic": True})
    made = project.out / "samples/mosaic/labels.tif"
    assert made.read_bytes() == (whole / "labels.tif").read_bytes()
    save_map(project.images / "shifted.tif", scene, 0.5)
    assert "not in line" in project.run_steps(inputs={"mosaic": True})["mosaic"]["error"]


def test_strokes_on_one_sample_correct_the_saved_model_for_all(project):
    for seed in (0, 1):
        project.image(f"{seed}.png", seed=seed)
    entroseg.segment(project.images / "0.png", 2).model.save(project.root / "model.json")
    strokes = np.zeros((64, 64), np.uint8)
    strokes[5:60, 28:36] = 3
    Image.fromarray(strokes).save(project.root / "strokes.png")
    (project.root / "s.csv").write_text("image,zones\nimages/0.png,strokes.png\nimages/1.png,\n")
    project.run_steps("s.csv", batch={"shared_model": True}, inputs={"model": "model.json"})
    files = {"model": project.root / "model.json", "zones": project.root / "strokes.png"}
    segment_image(Inputs(image=project.images / "0.png", **files), project.root / "alone")
    corrected = entroseg.load_model(project.root / "alone/model.json")
    assert_array_equal(project.labels("1"), corrected.apply(project.images / "1.png").labels)
    assert (project.labels("1")[:, 24:41] == 3).mean() > 0.98

    chosen = {"adapt": "off", "beta": 0.5}
    project.run_steps(inputs={"model": "model.json"}, segmentation=chosen)
    summary = json.loads((project.out / "samples/1/summary.json").read_text())
    assert (summary["settings"]["adapt"], summary["model"]["beta"]) == ("off", 0.5)


@pytest.mark.parametrize(
    ("zones", "frame", "shared"),
    [("stack.tif", None, False), ("flat.tif", 2, False), ("on_frame2.tif", None, True)],
)
def test_strokes_on_one_frame_teach_a_film_and_pin_no_other(project, zones, frame, shared):
    truth = np.array([edge <= COLUMNS for edge in (10, 30, 50)]) + np.uint8(1)
    strokes = np.zeros_like(truth)
    strokes[1, 10:38:4] = truth[1, 10:38:4]
    as_film = {"imagej": True, "metadata": {"axes": "TYX"}}
    tifffile.imwrite(project.root / "film.tif", noisy(truth * 80), **as_film)
    is_stack = zones == "stack.tif"
    tifffile.imwrite(
        project.root / zones, strokes if is_stack else strokes[1], **as_film if is_stack else {}
    )
    inputs = {"zones": zones, "zones_frame": frame}
    rows = project.run_steps("film.tif", inputs=inputs, batch={"shared_model": shared})
    for name, expected in zip(rows, truth, strict=True):
        labels = read_labels(project.out / "samples" / name / "labels.tif").pixels
        assert (labels == expected)[10:38:4].mean() > 0.97
    assert len({path.read_bytes() for path in project.out.glob("samples/*/model.json")}) == 1


def test_a_deep_image_stays_out_of_the_shared_fit_and_old_results_are_summarised(project):
    for seed in range(3):
        truth = project.image(f"{seed}.png", seed=seed)
    deep = np.asarray(Image.open(project.images / "0.png")).astype(np.uint16) * 257
    Image.fromarray(deep).save(project.images / "deep.png")
    rows = project.run_steps(batch={"shared_model": True})
    assert (project.labels("1") == truth + 1).mean() > 0.99

    path = project.out / "samples/1/summary.json"
    text, new = path.read_text(), ("misfit", "unclassified_pixels", "adaptation", "regions")
    old = {key: value for key, value in json.loads(text).items() if key not in new}
    path.write_text(json.dumps(old).ljust(len(text)))  # Of one size, it counts as finished.
    again = project.run_steps(batch={"shared_model": True})
    assert again["1"] == rows["1"] | {"misfit": "", "unclassified_pixels": ""}

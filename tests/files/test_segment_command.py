import hashlib
import json
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
import rasterio
import skimage.data
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn import metrics

import entroseg
from entroseg.figures.overview import Overview
from entroseg.figures.thumbnails import Preview
from entroseg.io.read import read_labels
from entroseg.io.tables.writer import csv_text
from entroseg.settings import Settings
from entroseg.steps.request import Inputs
from entroseg.steps.segment_image import segment_image

ENTROPIES = ["radiometric", "spatial", "joint"]


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


def test_a_picture_from_command_to_files(command, stripes):
    image, truth = stripes
    Image.fromarray(np.dstack([image] * 3)).save("a.png")
    said = command("segment a.png -o out").output
    assert "64 rows, 64 columns" in said and "read as one" in said and "3 classes" in said

    labels = read_labels("out/labels.png").pixels
    assert_array_equal(labels, entroseg.segment(image).labels)
    assert (labels == truth).mean() > 0.995
    classes = pd.read_csv("out/classes.csv", index_col="label")
    expected = pd.Series(image.ravel()).groupby(labels.ravel()).agg(["size", "mean", "min", "max"])
    assert_allclose(classes[["pixels", "mean", "minimum", "maximum"]], expected)
    assert_allclose(classes["deviation"], [image[labels == k].std() for k in (1, 2, 3)])
    assert_allclose(classes[ENTROPIES], entroseg.spatial_entropy(image, labels)[ENTROPIES])
    assert (
        (np.asarray(Overview.read("out/overview.png").panels(1)[0].convert("RGB")) == (255, 212, 0))
        .all(axis=2)
        .any()
    )

    record = summary()
    files = {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in Path("out").iterdir()
    }
    del files["summary.json"]
    assert record["files"] == files and "search.png" in files
    assert (
        record["inputs"]["image"]["sha256"]
        == hashlib.sha256(Path("a.png").read_bytes()).hexdigest()
    )
    assert (
        Settings(**record["settings"]) == Settings()
        and record["versions"]["numpy"] == np.__version__
    )


def test_a_masked_frame_changes_nothing_whatever_it_holds(command, stripes):
    np.save("alone.npy", stripes[0].astype(float))
    np.save("mask.npy", np.pad(np.ones((64, 64), bool), 96))
    command("segment alone.npy -o alone --no-search-figure")
    for value in (0, 1e9):
        np.save("framed.npy", np.pad(stripes[0].astype(float), 96, constant_values=value))
        command(f"segment framed.npy -o {value} --mask mask.npy --no-search-figure --uncertainty")
    assert summary("0")["files"] == summary("1000000000.0")["files"]
    assert_array_equal(
        read_labels("0/labels.tif").pixels, np.pad(read_labels("alone/labels.tif").pixels, 96)
    )
    framed, alone = (pd.read_csv(f"{name}/classes.csv") for name in ("0", "alone"))
    pd.testing.assert_frame_equal(framed, alone)


def test_missing_pixels_are_nodata_in_every_map(command, stripes, write):
    rng = np.random.default_rng(1)
    bands = (60.0 * stripes[1] + rng.normal(0, 10, (3, 64, 64))).astype(np.float32)
    bands[:, rng.random((64, 64)) < 0.01], bands[:, 5, 5] = np.nan, np.inf
    write.geotiff("a.tif", bands)
    command("segment a.tif -o out --memberships --uncertainty --no-search-figure")
    counted = np.isfinite(bands).all(axis=0)
    assert (summary()["n_classes"], summary()["masked_pixels"]) == (3, (~counted).sum())
    for name in ("labels", "uncertainty", "memberships"):
        with rasterio.open(f"out/{name}.tif") as dataset:
            assert_array_equal(dataset.dataset_mask() > 0, counted)
            assert dataset.transform == write.utm["transform"]
            values = dataset.read()
    assert_allclose(values.sum(axis=0)[counted], 1, atol=1e-5)
    classes = pd.read_csv("out/classes.csv")
    assert_array_equal(classes["area_m2"], 100 * classes["pixels"])
    assert_allclose(classes["mean_3"], [60, 120, 180], atol=1.5)


@pytest.mark.parametrize(
    ("crs", "transform", "square_km"),
    [
        ("EPSG:4326", rasterio.Affine(360 / 64, 0, -180, 0, -180 / 64, 90), 510.07e6),  # The Earth.
        ("EPSG:3857", rasterio.Affine(100, 0, 0, 0, -100, 8_402_938), 6.4**2 / 4),  # At 60 north.
    ],
)
def test_areas_are_on_the_ground_where_the_map_distorts(
    command, stripes, write, crs, transform, square_km
):
    write.geotiff("a.tif", stripes[0], crs=crs, transform=transform)
    command("segment a.tif -o out --classes 3")
    assert pd.read_csv("out/classes.csv")["area_m2"].sum() / 1e6 == pytest.approx(
        square_km, rel=4e-3
    )


def test_a_dicom_series_gives_a_nifti_and_volumes(command, stripes, write):
    truth = np.stack([stripes[1]] * 5)
    volume = (60 * truth + np.random.default_rng(2).normal(0, 10, truth.shape)).astype(np.int16)
    write.series(Path("ct"), volume, PhotometricInterpretation="MONOCHROME1")
    assert "MONOCHROME1" in command("segment ct -o out --classes 3").output
    assert (truth == nibabel.load("out/labels.nii.gz").get_fdata().T).mean() > 0.995
    classes = pd.read_csv("out/classes.csv")
    assert_allclose(classes["volume_mm3"], classes["pixels"] * 2.5 * 0.5 * 0.8)
    printed = command("entropy ct out/labels.nii.gz -o table.csv")
    assert "5 slices" in printed.stderr
    assert_allclose(pd.read_csv("table.csv")[ENTROPIES], classes[ENTROPIES])


def test_truth_scores_equal_scikit_learns(command, stripes):
    np.save("a.npy", stripes[0])
    names = np.array([0, 7, 0, 3], np.uint8)
    truth = names[np.roll(stripes[1], 3, axis=1)]
    truth[:9] = 255
    Image.fromarray(truth).save("truth.png")
    command("segment a.npy -o out --classes 3 --truth truth.png --truth-ignore 255")
    pair = truth[9:].ravel(), names[read_labels("out/labels.tif").pixels[9:]].ravel()
    scores, table = summary()["truth"], pd.read_csv("out/accuracy.csv")
    assert scores["matching"] == {"1": 7, "2": 0, "3": 3}
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(*pair))
    assert scores["kappa"] == pytest.approx(metrics.cohen_kappa_score(*pair))
    assert_allclose(table["users_accuracy"], metrics.precision_score(*pair, average=None))
    assert_allclose(table["producers_accuracy"], metrics.recall_score(*pair, average=None))
    assert_allclose(table["iou"], metrics.jaccard_score(*pair, average=None))
    confusion = pd.read_csv("out/confusion.csv", index_col="label").loc[[2, 3, 1]]
    assert_array_equal(confusion.T, metrics.confusion_matrix(*pair))


def test_zones_train_a_model_that_serves_another_image(command, stripes):
    image, truth = stripes
    np.save("a.npy", image)
    zones = truth * 10 * (np.arange(64) < 8)[:, None].astype(np.uint8)
    np.save("zones.npy", zones)
    command("segment a.npy -o out --zones zones.npy")
    assert summary()["zone_labels"] == [10, 20, 30]

    np.save("no-middle.npy", image[:, truth[0] != 2])
    command("segment no-middle.npy -o other --model out/model.json")
    assert set(np.unique(read_labels("other/labels.tif").pixels)) == {10, 30}
    assert summary("other")["classes"][1]["pixels"] == 0
    np.save("two-bands.npy", np.dstack([image, image.T]))
    refusal = command("segment two-bands.npy -o no --model out/model.json", 1).output
    assert "two-bands.npy: it has 2 bands, but the model out/model.json has 1" in refusal

    zones[40, 40] = 77
    np.save("zones.npy", zones)
    assert "77" in command("segment a.npy -o no --zones zones.npy", 1).output


def test_the_two_studies_run_on_a_users_volume(command, stripes):
    np.save("a.npy", np.stack([stripes[0]] * 5))
    np.save("mask.npy", np.stack([np.tri(64, k=30, dtype=bool)] * 5))
    command("segment a.npy -o out --classes 3 --mask mask.npy --studies filters,schedules")
    assert summary()["studies"]["window"] == [[2, 3], [0, 64], [0, 64]]
    filters = pd.read_csv("out/filters.csv").query("coding == 'counts'").set_index("filter")
    assert len(filters) == 6 and filters["spatial"]["median 5x5"] < filters["spatial"]["original"]
    assert {"T=4, p=0.9", "ICM"} <= set(pd.read_csv("out/schedules.csv")["run"])
    assert {"filters.png", "schedules.png"} <= set(summary()["files"])


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("gone.png", 1, "gone.png: No such file"),
        ("a.npy --mask gone.png", 1, "gone.png: No such file"),
        ("a.npy --model a.npy", 1, "a.npy"),
        ("a.npy --mask zeros.npy", 1, "outside the mask zeros.npy"),
        ("a.npy --truth zeros.npy --truth-ignore 0", 1, "zeros.npy: it labels none"),
        ("zeros.npy --nodata 0", 1, "zeros.npy: every pixel is nodata"),
        ("zeros.npy --classes 3", 1, "zeros.npy"),
        ("a.npy --classes 0", 1, "`classes` must be"),
        ("a.npy --classes three", 2, "from 1 to 64, or auto, not"),
        ("a.npy --betta 1", 2, "--beta"),
        ("a.npy --memory lots", 2, "such as 800M"),
        ("a.npy --studies all", 2, "filters, schedules"),
        ("a.npy --model m.json --seed 2", 2, "--seed has no effect"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_nothing(command, stripes, line, status, message):
    np.save("a.npy", stripes[0])
    np.save("zeros.npy", np.zeros((64, 64)))
    assert message in command(f"segment {line} -o out", status).output
    assert not Path("out").exists()


def test_every_setting_is_an_option(command, stripes):
    said = command("segment --help").output
    assert all("--" + field.name.replace("_", "-") in said for field in fields(Settings))
    np.save("a.npy", stripes[0])
    command("segment a.npy -o out --classes 3 --solver ICM --beta 0.5 --fuzziness auto --seed 7")
    assert Settings(**summary()["settings"]) == Settings(classes=3, solver="icm", beta=0.5, seed=7)
    assert entroseg.__version__ in command("--version").output


def test_entropy_of_two_halves_is_the_calculation_on_paper(command):
    """Each half's sites are two columns, one of them on the border, with two greys in each."""
    np.save("a.npy", np.repeat([[5], [9], [5], [9]], 6, axis=1).astype(np.uint8))
    for first, second in ((0, 1), (7, 200)):
        Image.fromarray(np.tile(np.repeat([first, second], 3), (4, 1)).astype(np.uint8)).save(
            "l.png"
        )
        assert command("entropy a.npy l.png --csv").stdout.splitlines() == [
            "label,pixels,radiometric,spatial,joint",
            f"{first},4,1,1,2",
            f"{second},4,1,1,2",
        ]
    assert "200" not in command("entropy a.npy l.png --ignore-label 200").stdout
    command("entropy a.npy l.png -o table.csv")
    command("entropy a.npy l.png -o table.csv")
    assert "not a table that entroseg wrote" in command("entropy a.npy l.png -o l.png", 1).output


def test_text_stays_text_in_a_spreadsheet():
    table = pd.DataFrame({"=name": ["=1+1", " @x", "001", "<script>"], "mean": [-1.5, 2, 3, 4]})
    assert csv_text(table) == "'=name,mean\n'=1+1,-1.5\n' @x,2\n001,3\n<script>,4\n"


@pytest.mark.slow
def test_a_picture_is_segmented_without_the_libraries_that_are_slow_to_load(tmp_path):
    Image.fromarray(skimage.data.coins()).save(tmp_path / "a.png")
    line = [sys.executable, "-X", "importtime", "-m", "entroseg", "segment", "a.png", "-o", "out"]
    for _ in range(2):  # The first may compile, which loads SciPy.
        said = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    loaded = {each.rpartition("|")[2].strip() for each in said.splitlines()}
    assert "numba" in loaded and (tmp_path / "out" / "search.png").exists()
    assert not loaded & {"pandas", "matplotlib", "scipy.ndimage", "rasterio", "pydantic", "cv2"}


@pytest.mark.parametrize(("brief", "counts"), [(False, [2, *range(4, 13)]), (True, [2, 4, 5, 6])])
def test_a_large_batch_previews_only_the_nearest_counts(tmp_path, brief, counts):
    np.save(tmp_path / "a.npy", skimage.data.coins()[:90, :120])
    preview = Preview(tmp_path / "tree.png", (tmp_path / "i.jpg", tmp_path / "l.png"), brief)
    segment_image(
        Inputs(image=tmp_path / "a.npy"), tmp_path / "out", Settings(classes=3), preview=preview
    )
    with Image.open(preview.tree) as row:
        assert list(map(int, json.loads(row.info["tree"])["shares"])) == counts
        assert row.size == (120 * len(counts), 90)

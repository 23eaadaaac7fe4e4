"""Each stage's command, against the plain way to do the same on arrays."""

from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
import rasterio
import tifffile
from click.testing import CliRunner
from PIL import Image
from scipy import ndimage, stats
from skimage.filters import threshold_otsu

from entroseg import read_image, segment
from entroseg.cli import main
from entroseg.io.read import read_labels

TRUTH = np.broadcast_to(np.arange(60) // 30, (48, 60))
GREY = (80 + 90 * TRUTH + np.random.default_rng(0).normal(0, 25, TRUTH.shape)).clip(0, 255)
GREY = GREY.astype(np.uint8)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(GREY).save("grey.png")


def entroseg(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_noise_has_its_deviation_and_keeps_eight_bits():
    Image.fromarray(np.full((200, 200), 250, np.uint8)).save("bright.png")
    entroseg("noise bright.png -o noisy.tif --gaussian 10")
    noisy = tifffile.imread("noisy.tif")
    assert noisy.dtype == np.uint8 and noisy.min() > 190 and noisy.max() == 255
    assert np.mean(noisy < 240) == pytest.approx(0.147, abs=0.01)


def test_each_band_and_each_seed_gets_its_own_noise():
    tifffile.imwrite("flat.tif", np.ones((2, 90, 90), "f4"), imagej=True, metadata={"axes": "CYX"})
    for name, seed in {"a": 1, "b": 1, "c": 2}.items():
        entroseg(f"noise flat.tif -o {name}.tif --speckle 4 --seed {seed}")
    a, b, c = (tifffile.imread(f"{name}.tif") for name in "abc")
    assert a.var() == pytest.approx(1 / 4, rel=0.05)
    assert np.array_equal(a, b) and (a != c).all() and (a[0] != a[1]).all()


@pytest.mark.parametrize("size", [3, 7])
def test_a_median_is_scipys(size):
    entroseg(f"filter grey.png -o smooth.tif --name Median{size}")
    expected = ndimage.median_filter(GREY, size, mode="nearest")
    assert np.array_equal(tifffile.imread("smooth.tif"), expected)


def test_a_threshold_can_be_found_on_another_image():
    tifffile.imwrite("brighter.tif", GREY // 2 + 100)
    entroseg("threshold brighter.tif -o labels.tif --level-from grey.png --table level.csv")
    level = threshold_otsu(GREY)
    assert np.array_equal(tifffile.imread("labels.tif"), 1 + (level < GREY // 2 + 100))
    assert pd.read_csv("level.csv")["level"].tolist() == [level]


def test_a_map_and_its_nodata_pass_through_the_whole_chain():
    place = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)}
    inside = np.broadcast_to(np.arange(48)[:, None] > 9, GREY.shape)
    with rasterio.open(
        "map.tif", "w", "GTiff", 60, 48, 2, dtype="uint16", nodata=0, **place
    ) as file:
        file.write(np.stack([(GREY + 1.0) * inside, (2.0 * GREY + 9) * inside]).astype("u2"))
    entroseg("noise map.tif -o a.tif --gaussian 5")
    entroseg("filter a.tif -o b.tif --name mean")
    entroseg("threshold b.tif -o c.tif")
    entroseg("anneal b.tif c.tif -o d.tif")
    entroseg("classes b.tif -o e.tif --rule entropy-kl")
    for name in "abcde":
        with rasterio.open(f"{name}.tif") as file:
            assert (file.crs, file.transform) == (place["crs"], place["transform"])
            assert np.array_equal(file.read_masks(1) > 0, inside)
    assert np.mean((read_labels("d.tif").pixels == TRUTH + 1)[inside]) > 0.98


def test_a_volume_stays_a_volume():
    np.save("stack.npy", np.stack([GREY] * 7))
    entroseg("filter stack.npy -o a.tif --name median3")
    entroseg("threshold a.tif -o b.tif")
    entroseg("anneal a.tif b.tif -o c.tif --solver icm")
    assert read_image("a.tif").channel_axis is None
    assert np.mean(read_labels("c.tif").pixels == TRUTH + 1) > 0.98


def test_annealing_mends_a_users_binary_mask_and_reports_its_curves():
    Image.fromarray((GREY > 125).astype(np.uint8) * 255).save("start.png")
    entroseg("anneal grey.png start.png -o better.tif --curves curves.csv --table run.csv")
    assert (
        np.mean(tifffile.imread("better.tif") == TRUTH + 1) > 0.995 > np.mean((GREY > 125) == TRUTH)
    )
    entroseg("anneal grey.png start.png -o unwatched.tif")
    assert Path("unwatched.tif").read_bytes() == Path("better.tif").read_bytes()
    entroseg("entropy grey.png better.tif -o entropies.csv")
    last = pd.read_csv("curves.csv").tail(2)["spatial"]
    assert last.tolist() == pytest.approx(pd.read_csv("entropies.csv")["spatial"].tolist())
    assert pd.read_csv("run.csv")["run"].tolist() == ["T=4, p=0.9"]


def test_annealing_stops_when_the_entropies_settle_and_says_when():
    entroseg("threshold grey.png -o start.tif")
    entroseg("anneal grey.png start.tif -o full.tif --table full.csv")
    said = entroseg("anneal grey.png start.tif -o early.tif --stop entropy")
    entroseg("anneal grey.png start.tif -o traced.tif --stop entropy --curves curves.csv")
    full, curves = pd.read_csv("full.csv").iloc[0], pd.read_csv("curves.csv")
    sweep = full["settled_at"]
    assert f": {sweep} sweeps" in said and f"settled at sweep {sweep}." in said
    assert sweep == curves["iteration"].max() == curves.query("settled")["iteration"].min() < 78
    changed = np.mean(tifffile.imread("early.tif") != tifffile.imread("full.tif"))
    assert changed == pytest.approx(full["changed_after_settling"]) and changed < 0.005
    assert Path("early.tif").read_bytes() == Path("traced.tif").read_bytes()
    hot = entroseg("anneal grey.png start.tif -o hot.tif --stop entropy --decay 1 --sweeps 9")
    assert "before the entropies had settled" in hot


def test_the_table_has_equations_1_and_2():
    entroseg("threshold grey.png -o start.tif")
    entroseg("anneal grey.png start.tif -o end.tif --solver icm --table run.csv")
    run, labels = pd.read_csv("run.csv").iloc[0], tifffile.imread("end.tif")
    near = [np.roll(labels, step, axis) for step in (-1, 1) for axis in (0, 1)]
    sites = np.dstack([GREY, labels, *near])[1:-1, 1:-1].reshape(-1, 6)
    for column, values in {"image_entropy": GREY.ravel(), "system_entropy": sites}.items():
        counts = np.unique(values, axis=0, return_counts=True)[1]
        assert run[column] == pytest.approx(stats.entropy(counts, base=2))


@pytest.mark.parametrize("means", [(170, 80), (120, 200, 40)])
def test_zones_may_have_any_order_and_more_classes_than_the_start(means):
    truth = np.broadcast_to(np.arange(60) * len(means) // 60, (48, 60))
    np.save(
        "bands.npy", np.take(means, truth) + np.random.default_rng(0).normal(0, 15, truth.shape)
    )
    np.save("zones.npy", (truth + 1) * (np.arange(48)[:, None] < 5))
    entroseg("threshold bands.npy -o start.tif")
    entroseg("anneal bands.npy start.tif -o a.tif --zones zones.npy --solver icm --beta 2")
    assert np.mean(tifffile.imread("a.tif") == truth + 1) > 0.97


def test_the_count_is_the_librarys():
    entroseg("classes grey.png -o labels.tif --table count.csv")
    assert np.array_equal(tifffile.imread("labels.tif"), segment(GREY).labels)
    assert pd.read_csv("count.csv")["classes"].tolist() == [2]


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("noise grey.png -o a.tif", 2, "Name a noise"),
        ("noise grey.png -o a.tif --gaussian nan", 2, "not a finite number"),
        ("filter grey.png -o a.tif --name median4", 2, "must be odd"),
        ("filter grey.png -o a.png --name mean", 1, "must end in .tif"),
        ("threshold grey.png -o a.tif --level best", 2, "not a number or otsu"),
        ("threshold grey.png -o a.tif --table grey.png", 1, "another file of this command"),
        ("threshold absent.png -o a.tif", 1, "absent.png"),
        ("classes grey.png -o a.tif --rule entropy-kl --detail 2", 1, "`detail` has no effect"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(line, status, cause, tmp_path):
    assert cause in entroseg(line, status)
    assert [path.name for path in tmp_path.iterdir()] == ["grey.png"]
    assert np.array_equal(Image.open("grey.png"), GREY)


@pytest.mark.parametrize("stage", ["filter --name median3", "threshold --level 125"])
def test_a_medical_image_keeps_its_place_in_the_patient(stage):
    affine = np.array([[0, -2, 0, 30], [1, 0, 0, -7], [0, 0, 3, 5], [0, 0, 0, 1.0]])
    voxels = np.repeat(np.where(TRUTH[..., None], 170, 80), 5, axis=2).astype(np.int16)
    nibabel.save(nibabel.Nifti1Image(voxels, affine), "scan.nii")
    assert ".nii.gz" in entroseg(f"{stage} scan.nii -o out.tif", status=1)
    entroseg(f"{stage} scan.nii -o out.nii.gz")
    written = nibabel.load("out.nii.gz")
    assert np.allclose(written.affine, affine)
    assert np.array_equal(written.dataobj, voxels if "filter" in stage else 1 + (voxels > 125))
    assert sorted(path.name for path in Path().iterdir()) == ["grey.png", "out.nii.gz", "scan.nii"]

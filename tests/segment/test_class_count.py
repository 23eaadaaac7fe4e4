"""The number of classes, with the default setting."""

import numpy as np
import pytest
import skimage.data

from entroseg import segment
from entroseg.measure.agreement import count_agreement
from entroseg.synthesis import degrade
from entroseg.synthesis.families import FAMILIES, family_scene
from entroseg.synthesis.regions import parcels, random_regions


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("classes", [1, 3])
def test_every_family_is_counted(family, classes):
    image, truth = family_scene(family, classes, gap=3, seed=50)
    result = segment(image, channel_axis=-1 if image.ndim == 3 else None)
    assert result.n_classes == classes
    assert count_agreement(result.labels, truth).matched().accuracy > 0.93


@pytest.mark.parametrize("start", [1, 20, 40, 64])
def test_the_noise_and_the_start_do_not_decide(truth, start):
    for seed in range(5):
        image = 60.0 * truth + np.random.default_rng(seed).normal(0, 10, truth.shape)
        result = segment(image, initial_classes=start)
        assert result.model.summary()["most_classes"] == max(start, 14)
        assert result.n_classes == 3
        assert (result.labels == truth).mean() > 0.995


@pytest.mark.parametrize("family", ["white noise", "correlated noise", "textures"])
def test_the_count_does_not_grow_with_the_image(family):
    image = family_scene(family, 3, gap=3, seed=51, shape=(128, 128)).image
    tiling = np.pad(image, (0, 7 * 128), "symmetric")
    assert segment(image).n_classes == segment(tiling).n_classes == 3


def test_a_rare_class_is_found_in_a_large_image():
    image = np.random.default_rng(0).normal(size=(1500, 1500)).astype(np.float32)
    image[:, 700:] += 4
    image[1310:1370, 90:150] += 9
    result = segment(image)
    assert result.n_classes == 3
    assert (result.labels[1310:1370, 90:150] == 3).mean() > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_a_distinct_speck_reaches_the_sample_of_a_large_image(seed):
    random = np.random.default_rng(seed)
    scene = 40.0 * parcels((125, 125), 3, 30, seed).repeat(16, 0).repeat(16, 1)
    y, x = random.integers(100, 1800, 2)
    scene[y : y + 15, x : x + 15] = 220
    result = segment(degrade.gaussian_noise(scene, 10, random))
    assert ((result.labels == 4) == (scene == 220)).all()


def test_small_regions_under_white_noise_are_counted_in_a_picture_too_large_to_take_whole():
    scenes = [1.5 * random_regions((640, 640), 4, 4, seed) for seed in range(6)]
    counts = [segment(degrade.gaussian_noise(each, 1, 0)).n_classes for each in scenes]
    assert counts.count(4) >= 4


@pytest.mark.parametrize("seed", range(4))
def test_a_large_image_under_a_gain_keeps_its_classes(seed):
    regions = random_regions((1024, 1024), 4, 32, seed)
    scene = degrade.shade(100 + 30.0 * regions, 0.5, multiplicative=True, seed=seed)
    assert (segment(degrade.gaussian_noise(scene, 8, seed)).labels == regions + 1).mean() > 0.98


@pytest.mark.parametrize("seed", range(4))
def test_an_empty_well_under_a_vignette_is_one_class(seed):
    light = 1 + 0.15 * np.exp(-((np.hypot(*(np.indices((256, 256)) - 128)) / 64) ** 2))
    assert segment(np.random.default_rng(seed).poisson(150 * light)).n_classes == 1


@pytest.mark.parametrize("ramp", [0, 0.1])
def test_blank_paper_is_one_class(ramp):
    light = 230 * np.linspace(1 - ramp, 1, 256)
    paper = np.rint(light + np.random.default_rng(0).normal(0, 3, (256, 256))).astype(np.uint8)
    assert segment(paper).n_classes == 1


def test_thin_strokes_survive_under_a_ramp_of_light():
    rows, columns = np.indices((200, 200))
    ink = (columns % 12 < 2) & (rows % 30 <= 20)
    page = np.where(ink, 60, 220) * np.linspace(0.5, 1, 200)
    result = segment(page + np.random.default_rng(0).normal(0, 5, page.shape))
    assert result.n_classes == 2
    found = result.labels == 1
    assert (found & ink).sum() / (found | ink).sum() > 0.95


@pytest.mark.parametrize(("picture", "classes"), [("page", 2), ("grass", 1), ("gravel", 1)])
def test_pictures_get_the_count_that_a_person_gives(picture, classes):
    assert segment(getattr(skimage.data, picture)()).n_classes == classes


def test_the_background_of_coins_is_not_cut_into_bands():
    labels = segment(skimage.data.coins()).labels
    frame = np.ones(labels.shape, bool)
    frame[8:-8, 8:-8] = False
    assert np.bincount(labels[frame]).max() > 0.95 * frame.sum()


def test_classes_of_one_mean_are_told_apart_by_spread():
    image = np.random.default_rng(0).normal(size=(128, 128))
    image[:, 64:] *= 4
    labels = segment(image).labels
    assert count_agreement(labels, np.indices(image.shape)[1] // 64).matched().accuracy > 0.98


@pytest.mark.parametrize("classes", [1, 2, 3])
def test_a_given_count_is_kept(bands, classes):
    result = segment(bands, classes)
    assert result.n_classes == classes
    assert set(result.labels.flat) == set(range(1, classes + 1))


def test_more_classes_than_the_scene_has_are_given(bands):
    result = segment(bands, 5)
    assert np.unique(result.labels).tolist() == [1, 2, 3, 4, 5]


def test_more_classes_than_there_are_values_are_explained(truth):
    result = segment(truth, 5)
    assert (result.labels == truth).all()
    assert result.warnings == ("5 classes were asked for, but the values allow only 3.",)


def test_the_search_explains_itself(bands):
    summary = segment(bands).model.summary()
    gains = {row["classes"]: row["gain"] for row in summary["scores"]}
    assert sorted(gains, key=gains.get)[-2:] == [summary["runner_up"], 3]
    assert summary["margin"] == pytest.approx(gains[3] - gains[summary["runner_up"]])
    assert summary["moves"][-1]["classes"] == 1
    best = min(summary["spaces"], key=lambda space: space["length"])
    assert (best["shading"], best["texture"]) == (None, False)

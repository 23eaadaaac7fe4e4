"""A model on other images: exposure, pixel size, unknown covers, the misfit and corrections."""

import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, special

from entroseg import fit, load_model, segment
from entroseg.adaptation.blocks import sample_blocks
from entroseg.adaptation.divergence import Mixture, entropy
from entroseg.adaptation.exposure import Exposure
from entroseg.adaptation.support import Support
from entroseg.features.bands import Features
from entroseg.prediction.feature_image import FeatureImage
from entroseg.prediction.local_votes import LocalVotes
from entroseg.prediction.rescaling import Rescaled
from entroseg.source import as_source, whole
from entroseg.steps.request import Inputs
from entroseg.steps.segment_image import segment_image
from entroseg.synthesis.regions import random_regions
from entroseg.synthesis.text import text_scene

COVERS = np.array([[40.0, 90, 60], [120, 100, 70], [150, 170, 190]])
BANDS = {"channel_axis": -1}


def scene(seed, shape=(128, 128), truth=None):
    truth = random_regions(shape, 3, 10, seed=seed) + 1 if truth is None else truth
    return COVERS[truth - 1] + np.random.default_rng(seed).normal(0, 8, (*truth.shape, 3)), truth


def strokes(truth):
    inner = ndimage.minimum_filter(truth, 5) == ndimage.maximum_filter(truth, 5)
    return truth * (inner & (np.indices(truth.shape)[0] % 16 == 4))


@pytest.fixture(scope="module", params=["supervised", "searched"])
def model(request):
    image, truth = scene(0)
    zones = strokes(truth) if request.param == "supervised" else None
    return fit([image], 3, zones=[zones], **BANDS)


@pytest.mark.parametrize("seed", range(1, 6))
def test_any_gain_and_offset_of_each_band_is_undone(model, seed):
    (image, truth), random = scene(seed), np.random.default_rng(seed)
    gain, offset = random.uniform(0.5, 2, 3), random.uniform(-60, 60, 3)
    result = model.apply(gain * image + offset, **BANDS)
    assert (result.labels == truth).mean() > 0.98 and not result.warnings
    assert_allclose(result.adaptation["gain"], 1 / gain, rtol=0.15)


def test_a_scene_of_mostly_one_cover_stays_so(model):
    for label in (1, 2, 3):
        truth = np.full((128, 128), label)
        truth[:12, :12] = label % 3 + 1
        image = scene(label, truth=truth)[0]
        result = model.apply(image, **BANDS)
        assert (result.labels == truth).mean() > 0.99
        assert result.adaptation["gain"] is None
        assert model.apply(image, adapt="on", **BANDS).adaptation["gain"]


def test_with_adapting_off_another_exposure_is_a_poor_fit(model):
    image, truth = scene(1)
    result = model.apply(image * 0.6, adapt="off", **BANDS)
    assert (result.labels == truth).mean() < 0.7 and result.adaptation["gain"] is None
    assert result.misfit > 0.15 and "Paint this image next" in result.warnings[0]
    assert model.apply(image, **BANDS).misfit < 0.05
    assert model.apply(scene(0)[0], **BANDS).misfit == 0


@pytest.mark.parametrize("painted", [False, True])
def test_the_images_of_one_fit_are_brought_to_one_exposure(painted):
    images, truths = zip(*map(scene, range(3)), strict=True)
    images = [images[0], images[1] * 0.6, images[2] * 257]
    shared = fit(images, 3, zones=list(map(strokes, truths)) if painted else None, **BANDS)
    for image, truth in zip(images, truths, strict=True):
        assert (shared.apply(image, **BANDS).labels == truth).mean() > 0.98


def test_tiles_of_one_cover_each_are_not_taken_for_exposures():
    tiles = [scene(label, truth=np.full((64, 64), label))[0] for label in (1, 2, 3)]
    shared = fit(tiles, 3, shading="off", **BANDS)
    assert [np.median(shared.apply(tile, **BANDS).labels) for tile in tiles] == [1, 2, 3]


def test_two_parts_of_a_scene_with_one_cover_in_common_keep_all_three():
    truth = np.tile(np.repeat([1, 2, 3], 32), (96, 1))
    image = 60 * truth + np.random.default_rng(0).normal(0, 20, truth.shape)
    shared = fit(halves := np.hsplit(image, 2))
    assert (np.hstack([shared.apply(half).labels for half in halves]) == truth).mean() > 0.98


def test_a_cloud_is_unclassified_and_counted_apart_from_the_mask(model, tmp_path):
    image, truth = scene(1)
    image[20:60, 20:60], image[100, 100], image[:, :4] = 500, 500, np.nan
    result = model.apply(image, **BANDS)
    assert_array_equal(np.argwhere(result.unclassified), np.argwhere(np.ones((40, 40))) + 20)
    assert result.mask.sum() == 128 * 124 and "resemble no class" in result.warnings[-1]
    assert (result.labels == truth)[64:, 4:].mean() > 0.98
    result.save(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["unclassified_pixels"], summary["masked_pixels"]) == (1600, 512)


@pytest.mark.parametrize("cloud", [np.nan, 400])
def test_a_wholly_clouded_image_is_empty(model, tmp_path, cloud):
    model.save(tmp_path / "model.json")
    np.save(tmp_path / "a.npy", cloud + np.random.default_rng(0).normal(0, 20, (64, 64, 3)))
    given = Inputs(image=tmp_path / "a.npy", model=tmp_path / "model.json")
    summary = segment_image(given, tmp_path / "out")
    assert summary["pixels"] == 0 and len(summary["warnings"]) == 1
    assert summary["masked_pixels" if np.isnan(cloud) else "unclassified_pixels"] == 64 * 64


def test_tiles_give_the_labels_of_the_whole(model):
    image = scene(2, (200, 160))[0] * 0.7
    image[50:70, 50:70] = 400
    tiled = replace(model, settings=replace(model.settings, tile_size=64))
    ours, theirs = (each.apply(image, **BANDS) for each in (tiled, model))
    assert (ours.labels == theirs.labels).mean() > 0.999
    assert ours.adaptation["gain"] and ours.unclassified.sum() == 400


def test_a_saved_model_adapts_and_is_corrected_as_the_fitted_one(model, tmp_path):
    model.save(tmp_path / "model.json")
    (image, truth), again = scene(3), load_model(tmp_path / "model.json")
    zones = strokes(truth % 3 + 1) * (np.indices(truth.shape)[1] < 20)
    first, second = (each.apply(image * 1.3, zones=zones, **BANDS) for each in (model, again))
    assert_array_equal(first.labels, second.labels)
    assert again.to_json() == model.to_json()


def stripes(side, size):
    """Two classes of one mean, with stripes 12 and 24 units apart, in pixels of this size."""
    truth = ndimage.zoom(random_regions((192, 192), 2, 24, seed=1) + 1, side / 192, order=0)
    columns = np.indices(truth.shape)[1] * size
    noise = np.random.default_rng(0).normal(0, 0.2 / size, truth.shape)
    return np.sin(2 * np.pi * columns / (6 * 2**truth)) + noise, truth


@pytest.mark.parametrize("size", [0.5, 2])
def test_a_declared_pixel_size_is_followed(size):
    image, truth = stripes(384, 1)
    taught = fit([image], zones=[strokes(truth)], spacing=1)
    image, truth = stripes(int(384 / size), size)
    result = taught.apply(image, spacing=size)
    assert (result.labels == truth).mean() > 0.93 and result.adaptation["pixel_ratio"] == size
    assert (taught.apply(image).labels == truth).mean() < 0.8


def test_memberships_claim_about_the_true_error():
    truth = random_regions((256, 256), 3, 6, seed=4) + 1
    drift = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=truth.shape), 2)
    result = segment(truth + 0.4 * drift / drift.std(), zones=strokes(truth))
    claimed, true = 1 - result.memberships.max(axis=0).mean(), (result.labels != truth).mean()
    assert 0.5 < claimed / true < 2 and true > 0.03
    likeliest = np.sort(result.model.labels)[result.memberships.argmax(axis=0)]
    assert_array_equal(likeliest, result.labels)


def test_small_regions_of_distinct_values_outlive_a_doubt_between_others():
    random, truth = np.random.default_rng(0), np.repeat([[1, 2]], 80, axis=1).repeat(160, axis=0)
    truth[120:, :40] = 3
    ponds = (np.indices(truth.shape) % 32 // 4 == 3).all(axis=0) & (truth < 3)
    drift = ndimage.gaussian_filter(random.normal(size=truth.shape), 4)
    image = np.where(ponds | (truth == 3), 10, 50 + truth + 2 * drift / drift.std())
    labels = segment(image + random.normal(0, 1.5, truth.shape), zones=strokes(truth)).labels
    assert (labels[ponds] == 3).mean() > 0.9


def test_corrections_add_up_and_their_classifiers_do_not(model):
    (image, truth), classifiers = scene(0), set()
    spots = np.array([[40, 150, 60], [120, 40, 70], [40, 90, 130], [180, 100, 20]])
    for n, spot in enumerate(spots):
        image[20 * n : 20 * n + 12, :12] = spot + np.random.default_rng(n).normal(0, 8, (12, 12, 3))
        zones = np.zeros_like(truth)
        zones[20 * n + 3 : 20 * n + 9, 3:9] = 3
        result = model.apply(image, zones=zones, **BANDS)
        model = result.model
        classifiers.add(model.to_json().count('"regressions"'))
    assert all((result.labels[20 * n + 2 : 20 * n + 10, 2:10] == 3).mean() > 0.9 for n in range(4))
    assert classifiers == {1} and model.summary()["corrections"] >= 3
    assert (result.labels == truth)[:, 16:].mean() > 0.98


def test_a_large_image_is_sampled_and_not_read():
    class Huge:
        shape, n_bands, spacing, pixels = (100_000, 100_000), 1, None, 0

        def read(self, window):
            self.pixels += (window[0].stop - window[0].start) * (window[1].stop - window[1].start)
            return np.ones((1, 64, 64)), None

    assert sample_blocks(source := Huge()).is_enough and source.pixels < 1e6


def test_matching_passes_over_clipped_values():
    values = np.random.default_rng(0).normal(150, 40, (96, 96))
    images = (1.4 * values).clip(0, 255), values
    own, target = (sample_blocks(as_source(image)).quantiles for image in images)
    assert Exposure.matching(own, target).gain == pytest.approx(1 / 1.4, rel=0.01)


def test_the_divergence_of_two_gaussians_is_near_its_formula():
    known, shifted = np.random.default_rng(0).normal(size=(2, 2, 3000)).astype("f4")
    shifted[0] += 1
    found = Mixture.of(known).cross_entropy(shifted)
    assert found.fixed - entropy(shifted) == pytest.approx(0.5, abs=0.15)
    assert found.free < found.fixed


def test_the_support_equals_the_distances_to_its_balls():
    random = np.random.default_rng(0)
    support = Support(random.normal(0, 2, (5, 3)), random.uniform(1, 3, 5))
    values = random.normal(0, 2, (3, 40, 30)).astype("f4")
    distances = np.linalg.norm(values.reshape(3, -1).T[:, None] - support.centres, axis=2)
    assert_array_equal(support.excludes(values).ravel(), (distances > support.radii).all(axis=1))


def test_rescaled_pixels_are_means_by_area():
    image = np.random.default_rng(0).normal(size=(12, 15))
    plain = FeatureImage(as_source(image), Features((0,), None, np.zeros(1), np.eye(1)))
    larger = Rescaled(plain, (1.5, 2.5))
    means = image.repeat(2, 0).repeat(2, 1).reshape(8, 3, 6, 5).mean(axis=(1, 3))
    assert_allclose(larger.read(whole(larger.shape))[0][0], means, atol=1e-5)
    assert_allclose(larger.read(np.s_[3:6, 1:4])[0][0], means[3:6, 1:4], atol=1e-5)


def test_local_votes_equal_a_plain_kernel_regression():
    random = np.random.default_rng(0)
    points = np.vstack([np.zeros(9), random.uniform(0, 40, (2, 9)), random.normal(size=9)])
    votes = LocalVotes(points, np.array([1, 6, 6, 0.8]), random.normal(size=(2, 9)))
    values = random.normal(size=(1, 1, 21, 31)).astype("f4")
    found = votes.costs(values, np.s_[8:29, 4:35])
    for y, x in np.ndindex(11, 16):
        here = np.array([0, 8 + 2 * y, 4 + 2 * x, values[0, 0, 2 * y, 2 * x]])
        weights = np.maximum(1 - (((points.T - here) / votes.scales) ** 2).sum(axis=1) / 8, 0) ** 4
        expected = -4 * votes.residuals @ weights / (weights.sum() + 1)
        assert_allclose(found[:, 0, 2 * y, 2 * x], expected, atol=1e-4)


def test_a_part_of_a_stained_page_keeps_its_labels():
    ink = text_scene((384, 384), height=30, bold=True, noise=0)[1] == 0
    ink = ink if ink.mean() < 0.5 else ~ink
    y, x = np.indices(ink.shape)
    stain = 90 * special.expit((70 - np.hypot(y - 130, x - 130)) / 6)
    page = 200 - stain - 70 * ink + np.random.default_rng(0).normal(0, 4, ink.shape)
    model = segment(page, 2, shading="on").model
    assert model.summary()["shading"] == "fine"
    part = np.s_[85:175, 85:175]
    assert ((model.apply(page[part], adapt="off").labels == 1) == ink[part]).mean() > 0.95


@pytest.mark.parametrize("joined", [False, True])
def test_slices_that_lie_far_apart_do_not_smooth_each_other(joined):
    seeds = [0] * 6 if joined else range(6)
    truth = np.array([random_regions((64, 64), 2, 5, seed=seed) + 1 for seed in seeds])
    image, zones = truth + np.random.default_rng(0).normal(0, 0.3, truth.shape), 0 * truth
    zones[2] = strokes(truth[2])
    result = segment(image, zones=zones)
    assert (result.model.slice_gap is None) == joined and (result.labels == truth).mean() > 0.97


def test_a_model_of_two_exposures_adapts_to_a_third_and_leaves_one_cover_alone():
    (first, truth), (second, other), (third, wanted) = scene(0), scene(1), scene(2)
    model = fit([first, second + 90], zones=[strokes(truth), strokes(other)], **BANDS)
    assert (model.apply(third + 35, **BANDS).labels == wanted).mean() > 0.98
    for label, offset in ((1, 0), (3, 0), (1, 90)):
        lake = np.full(truth.shape, label)
        lake[:20, :20] = 2
        labels = model.apply(scene(3, truth=lake)[0] + offset, **BANDS).labels
        assert (labels == lake).mean() > 0.98

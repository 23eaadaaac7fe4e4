"""Mistakes that anyone would see at a glance."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage.measure import block_reduce

from entroseg import segment
from entroseg.synthesis import degrade
from entroseg.synthesis.families import family_scene
from entroseg.synthesis.regions import parcels, random_regions
from entroseg.synthesis.text import text_scene


@pytest.mark.parametrize("seed", range(3))
def test_a_large_soft_object_is_not_shading(seed):
    random = np.random.default_rng(seed)
    radius = np.hypot(*(np.indices((200, 200)) - 100)) + 5 * degrade.smooth_field(
        (200, 200), 8, random
    )
    cover = (1 - np.tanh((radius - 65) / 8)) / 2
    image = 200 - cover * (120 + 8 * degrade.smooth_field(cover.shape, 2, random))
    result = segment(degrade.gaussian_noise(image, 3, random), 2)
    assert result.model.summary()["shading"] is None
    assert ((result.labels == 1) == (radius < 65)).mean() > 0.92


@pytest.mark.parametrize("seed", range(6))
def test_three_thin_and_folded_tissues_are_three_classes(seed):
    random = np.random.default_rng(seed)
    depth = degrade.smooth_field((200, 200), 4, random)
    tissues = np.take([40.0, 100, 140], np.digitize(depth, [-0.9, 0.3]))
    scan = ndimage.gaussian_filter(tissues + random.normal(0, 28, depth.shape), 1.3)
    assert segment(scan).n_classes == 3


@pytest.mark.parametrize("seed", [2, 3])
def test_objects_that_show_only_by_their_relief_are_not_one_class_with_the_ground(seed):
    random = np.random.default_rng(seed)
    cells = degrade.smooth_field((256, 256), 12, random).clip(0)
    relief = 100 + 6 * cells * degrade.smooth_field(cells.shape, 1.5, random)
    image = degrade.shade(relief, 0.5, seed=random) + random.normal(0, 1, cells.shape)
    labels = segment(image, texture="off").labels
    assert (labels[cells > 1] != np.bincount(labels[cells == 0]).argmax()).mean() > 0.7


@pytest.mark.parametrize("noise", [0, 0.5, 1])
@pytest.mark.parametrize("seed", [0, 1, 8])
def test_the_edges_and_the_rounding_of_a_clean_drawing_are_no_classes(noise, seed):
    for side in (200, 512):
        regions = parcels((side, side), 2, 4, seed)
        drawing = degrade.to_bytes(degrade.gaussian_noise(40.0 + 180 * regions, noise, seed))
        assert_array_equal(segment(drawing).labels, regions + 1)


@pytest.mark.parametrize("classes", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_the_colour_blocks_of_a_jpeg_are_no_classes(classes, seed):
    random, file = np.random.default_rng(seed), io.BytesIO()
    grey = degrade.gaussian_noise(90 + 40.0 * parcels((256, 256), classes, 12, seed), 12, random)
    tint = np.dstack([degrade.smooth_field(grey.shape, 4, random) for _ in range(3)])
    Image.fromarray(degrade.to_bytes(grey[..., None] * [1.04, 1, 0.94] + tint)).save(file, "JPEG")
    assert segment(np.array(Image.open(file)), channel_axis=-1).n_classes == classes


@pytest.mark.parametrize("side", [256, 512, 1400])
def test_fine_grains_are_counted_alike_in_a_small_and_a_large_picture(side):
    grains = degrade.blur(50.0 + 80 * random_regions((side, side), 3, 3, 0), 0.7)
    assert segment(degrade.correlated_noise(grains, 4, 0.6)).n_classes == 3


def test_print_under_stains_keeps_its_width():
    page, ink = text_scene((384, 384), height=22, bold=False, blur=0.7, noise=0)
    stained = page * (1 - 0.15 * degrade.smooth_field(page.shape, 40, 0).clip(0))
    result = segment(degrade.gaussian_noise(stained, 3, 0))
    assert (result.n_classes, result.model.summary()["shading"]) == (2, "fine")
    assert 0.8 < (result.labels == 1).sum() / ink.sum() < 1.2


@pytest.mark.parametrize("shape", [(128, 128), (36, 36, 36)])
def test_a_middle_class_does_not_line_the_border_of_two_others(shape):
    fine = random_regions(tuple(4 * n for n in shape), 3, 10 if len(shape) == 2 else 20, 1)
    image = degrade.gaussian_noise(block_reduce(50.0 * fine + 50, 4, np.mean), 3, 1)
    volumes, true = segment(image, 3).partial_volumes, np.bincount(fine.ravel()) / 4 ** len(shape)
    assert_allclose(volumes["pixels"], true, 0.02)
    assert_allclose(volumes["partial_pixels"], true, 0.02)


def test_a_coarse_band_does_not_put_the_borders_on_its_grid():
    regions, random = random_regions((120, 120), 3, 10, 0), np.random.default_rng(0)
    fine = np.array([[40, 90], [90, 30], [140, 120]])[regions] + random.normal(0, 12, (120, 120, 2))
    coarse = block_reduce(100.0 * regions, 6, np.mean) + random.normal(0, 1, (20, 20))
    both = np.dstack([fine, coarse.repeat(6, 0).repeat(6, 1)])
    assert (segment(both, 3, channel_axis=-1).labels == regions + 1).mean() > 0.99


def test_a_count_that_the_image_does_not_bear_is_a_warning(bands):
    empty = np.random.default_rng(0).poisson(100, (96, 96))
    assert "does not bear 2 classes" in segment(empty, 2).warnings[0]
    assert "does not bear 5 classes" in segment(bands, 5).warnings[0]
    assert not segment(bands, 3).warnings and not segment(bands, 2).warnings


def test_a_count_that_hides_a_distinct_class_is_a_warning():
    image = np.tile(np.repeat([50.0, 70], 80), (160, 1))
    image[20:28, 20:28] = 0
    result = segment(degrade.gaussian_noise(image, 5, 0), 2)
    assert (result.labels == 1).mean() > 0.4 and "hide one of 0." in result.warnings[0]


@pytest.mark.parametrize("seed", range(4))
def test_the_tail_of_a_broad_class_is_no_hidden_class(seed):
    image, _ = family_scene("variance only", 4, gap=3, seed=seed)
    assert not segment(image, 4).warnings


@pytest.mark.parametrize("turn", [np.flipud, np.fliplr, np.transpose, np.rot90])
def test_the_field_of_a_turned_image_is_fitted_once_and_turns_with_it(turn):
    regions = random_regions((90, 130), 2, 6, 1)
    image = degrade.gaussian_noise(degrade.shade(40.0 * regions, 80, seed=2), 8, 0)
    first, second = (segment(each, shading="on", beta=0) for each in (image, turn(image)))
    assert (first.labels == regions + 1).mean() > 0.97
    assert_allclose(second.memberships[0], turn(first.memberships[0]), atol=0.01)
    assert_array_equal(second.model.apply(turn(image)).memberships, second.memberships)


def test_a_count_that_hides_a_strong_contrast_is_a_warning():
    pores = degrade.smooth_field((200, 200), 3, 0) < -1
    image = np.where(pores, 0.0, 100)
    image[20:55, 20:55] = 200
    result = segment(degrade.gaussian_noise(image, 10, 0), 2)
    assert (result.labels == 2).mean() < 0.04 and "strong contrast" in result.warnings[0]
    assert not result.with_classes(3).warnings

"""Classes that differ in their pattern alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from entroseg import InputError, load_model, segment
from entroseg.features.texture import add_second_differences
from entroseg.measure.agreement import count_agreement


def woven(shape, seed=0):
    """A disc, or ball, whose fibres run along the last axis, in fibres along the first."""
    random = np.random.default_rng(seed)
    radius = np.linalg.norm(
        np.moveaxis(np.indices(shape), 0, -1) / shape - [0.45] * len(shape), axis=-1
    )
    fibres = [
        ndimage.gaussian_filter1d(random.normal(size=shape), 2, axis, mode="wrap")
        for axis in (0, -1)
    ]
    truth = (radius < 0.36).astype(np.uint8)
    return np.choose(truth, [fibre / fibre.std() for fibre in fibres]), truth


def accuracy(result, truth):
    return count_agreement(result.labels, truth).matched().accuracy


def test_two_patterns_with_one_histogram_are_found_unasked():
    image, truth = woven((256, 256))
    result = segment(image)
    assert result.n_classes == 2 and result.model.summary()["texture"]
    # With a border of 580 pixels, that puts it within one pixel.
    assert accuracy(result, truth) > 0.99
    assert accuracy(segment(image, 2, texture="off"), truth) < 0.8


def test_patterns_are_told_apart_in_a_volume():
    # The sample's slices cannot show that a rim across them is thin, so it can pass for a class.
    counts = [segment(woven((72, 80, 88), seed)[0], texture="on").n_classes for seed in range(1, 4)]
    image, truth = woven((72, 80, 88))
    result = segment(image, texture="on")
    assert [*counts, result.n_classes].count(2) >= 3
    assert accuracy(result.with_classes(2), truth) > 0.97
    with pytest.raises(InputError, match="volume"):
        result.model.apply(image[0])


def test_large_regions_of_pattern_are_found_unasked_in_a_volume():
    noise = np.random.default_rng(0).normal(size=(48, 64, 160))
    fibres = [ndimage.gaussian_filter1d(noise, 2, axis, mode="wrap") for axis in (0, 2)]
    truth = np.broadcast_to(np.arange(160) >= 70, noise.shape).astype(np.uint8)
    result = segment(np.choose(truth, fibres))
    assert result.n_classes == 2 and accuracy(result, truth) > 0.97


@pytest.mark.parametrize("turn", [np.flipud, np.transpose, np.rot90])
def test_a_turned_pattern_gets_the_turned_labels(turn):
    image, truth = woven((200, 256))
    assert accuracy(segment(turn(image), 2, texture="on"), turn(truth)) > 0.96


def test_texture_holds_across_tiles_and_in_a_saved_model(tmp_path):
    image, _ = woven((300, 300))
    whole, tiled = (segment(image, 2, texture="on", tile_size=size) for size in (1000, 100))
    assert (whole.labels == tiled.labels).mean() > 0.999
    whole.model.save(tmp_path / "model.json")
    model, (other, truth) = load_model(tmp_path / "model.json"), woven((220, 260), seed=1)
    assert_array_equal(model.apply(image).labels, whole.labels)
    assert accuracy(model.apply(other), truth) > 0.96


def test_second_differences_equal_a_convolution_where_both_neighbours_count():
    plane = np.random.default_rng(0).random((1, 6, 12), np.float32)
    valid, found = np.ones(plane.shape, np.uint8), np.zeros((2, 1, 1, 3, 3), np.float32)
    valid[0, 2, 4] = 0
    add_second_differences(plane, valid, np.array([[0, 0, 1]]), np.array([1, 2, 4]), *found)
    known = ndimage.convolve1d(valid, [1, 1, 1], axis=2, mode="constant") == 3
    sizes = np.abs(ndimage.convolve1d(plane, [1, -2, 1], axis=2)) * known
    expected = np.reshape([sizes, known], (2, 1, 3, 2, 3, 4)).sum((3, 5))
    assert_allclose(found[:, 0], expected, atol=1e-5)

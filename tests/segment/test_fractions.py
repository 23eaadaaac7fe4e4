"""Partial volumes, against scenes that are drawn finely and averaged down."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.measure import block_reduce

from entroseg import load_model, read_image, segment
from entroseg.synthesis.regions import random_regions


def averaged(shape, means, scale=20, noise=2, seed=0):
    """The image, and each class's true fractions."""
    random = np.random.default_rng(seed)
    fine = random_regions(tuple(4 * n for n in shape), len(means), scale, random)
    shares = np.array([block_reduce(fine == k, 4, np.mean) for k in range(len(means))])
    image = np.tensordot(shares, np.array(means, float), (0, 0))
    return image + random.normal(0, noise, image.shape), shares


@pytest.mark.parametrize(
    ("shape", "means", "settings"),
    [
        ((96, 96), [50, 150], {}),
        ((96, 96), [50, 150], {"scale": "log"}),
        ((32, 32, 32), [50, 150], {}),
        ((96, 96), [[40, 90], [90, 30], [140, 120]], {"channel_axis": -1}),
    ],
)
def test_fractions_are_near_the_true_ones(shape, means, settings):
    image, shares = averaged(shape, means)
    result = segment(image, len(means), **settings)
    hard = np.array([result.labels == k + 1 for k in range(len(means))])
    assert_allclose(result.fractions.sum(axis=0), 1, 1e-6)
    assert np.abs(result.fractions - shares).mean() < 0.35 * np.abs(hard - shares).mean()
    true = shares.reshape(len(means), -1).sum(axis=1)
    assert_allclose(result.partial_volumes["partial_pixels"], true, 0.02)


def test_a_taught_model_has_them_in_the_order_of_its_labels():
    image, shares = averaged((96, 96), [50, 150])
    result = segment(image, zones=7 * (shares[0] == 1) + 2 * (shares[1] == 1))
    assert np.abs(result.fractions - shares[::-1]).mean() < 0.01


def test_the_files_hold_them_whatever_the_tiles_and_merges(tmp_path):
    image, _ = averaged((96, 96), [50, 100, 150])
    mask = np.ones(image.shape, bool)
    mask[:9] = False
    result = segment(image, 3, mask=mask, spacing=0.5, tile_size=32)
    merged = result.merge(2, 3)
    assert_allclose(merged.fractions[1], result.fractions[1:].sum(axis=0), atol=1e-6)
    merged.save(tmp_path, fractions=True)
    written, table = read_image(tmp_path / "fractions.tif"), pd.read_csv(tmp_path / "classes.csv")
    assert_array_equal(written.mask, mask)
    assert_array_equal(written.pixels[mask].T, merged.fractions[:, mask])
    assert_allclose(table["partial_area"], merged.fractions.sum(axis=(1, 2)) / 4, 1e-5)


@pytest.mark.parametrize("taught", [False, True])
def test_beta_can_be_changed_on_a_saved_model(noisy, truth, taught, tmp_path):
    result = segment(noisy, 3, zones=truth * (np.arange(64) < 8)[:, None] if taught else None)
    result.model.with_beta(0).save(tmp_path / "model.json")
    rough = load_model(tmp_path / "model.json").apply(noisy)
    assert rough.model.summary()["beta"] == 0
    assert_array_equal(rough.labels[8:], result.with_beta(0).labels[8:])
    borders = [np.count_nonzero(np.diff(r.labels)) for r in (rough, rough.with_beta(3))]
    assert borders[0] > borders[1]

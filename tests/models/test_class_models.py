import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage, stats
from skimage.measure import block_reduce

from entroseg.features.bias_field import FieldFit, correct
from entroseg.features.gradients import gradients
from entroseg.features.noise import noise_correlation, without_spikes
from entroseg.local.lattice import block_sums
from entroseg.local.smoothing import smoothed
from entroseg.models.densities import Densities
from entroseg.models.moments import class_moments, fuzzy_moments
from entroseg.models.whitening import whitening
from entroseg.synthesis.degrade import correlated_noise
from entroseg.synthesis.regions import parcels


@pytest.mark.parametrize("bands", [1, 3])
def test_moments_equal_numpys(bands):
    random = np.random.default_rng(0)
    values = random.normal(50, 0.1, (bands, 2, 40, 41)).astype(np.float32)
    memberships = random.random((1, 2, 40, 41), np.float32)
    labels = random.integers(0, 3, values.shape[1:], np.uint8)
    moments = class_moments(values, labels, 2)
    for found, weights in (
        (moments[[1]], labels == 2),
        (moments.united(), labels > 0),
        (fuzzy_moments(values, memberships), memberships),
    ):
        own, weight = values.reshape(bands, -1).astype(float), weights.ravel().astype(float)
        assert_allclose(found.sizes[0], weight.sum(), rtol=1e-5)
        assert_allclose(found.means[0], np.average(own, 1, weight), rtol=1e-6)
        assert_allclose(found.covariances[0], np.cov(own, aweights=weight, ddof=0), atol=5e-6)


@pytest.mark.parametrize("bands", [1, 3])
def test_costs_are_students_density_widened_by_the_slope(bands):
    random = np.random.default_rng(1)
    values, tilts = random.normal(size=(2, bands, 1, 1, 30)).astype(np.float32)
    roots = random.normal(size=(2, bands, bands))
    covariances = roots @ roots.swapaxes(1, 2) + np.eye(bands)
    classes = Densities(random.normal(size=(2, bands)), covariances, reach=1.0)
    costs = classes.costs(values, tilts, 2.0)[:, 0, 0]
    expected = [
        [
            -stats.multivariate_t(mean, covariance + np.outer(tilt, tilt), df=30).logpdf(value) / 2
            for value, tilt in zip(values[:, 0, 0].T, tilts[:, 0, 0].T, strict=True)
        ]
        for mean, covariance in zip(classes.means, classes.covariances, strict=True)
    ]
    assert np.ptp(costs - expected) < 1e-3  # They differ by one constant.


def test_ramps_have_a_slope_but_steps_and_ridges_have_none():
    row = np.array([0, 0, 0, 9, 9, 9, 0, 0, 5, 0, 0, 0, 1, 2, 3, 4, 4, 4], np.float32)
    values = np.tile(row, (1, 1, 5, 1))
    found = gradients(values, np.ones((1, 5, 18), np.uint8), (0, 1, 1))[0, 0, 2]
    assert_allclose(found, [0] * 12 + [1, 2, 1, 0, 0, 0], atol=1e-5)


@pytest.mark.parametrize("seed", range(20))
def test_smoothing_equals_a_convolution_for_each_gap(seed):
    random = np.random.default_rng(seed)
    planes = expected = random.random((2, *random.integers(1, 20, 3)), np.float32)
    gaps, weights = random.integers(1, 5, random.integers(1, 5)).tolist(), (seed % 2, 1, 1)
    for gap in gaps:
        taps = np.zeros(2 * gap + 1)
        taps[[0, gap, -1]] = 0.25, 0.5, 0.25
        for axis in 1 + np.flatnonzero(weights):
            expected = ndimage.convolve1d(expected, taps, axis, mode="constant")
    assert_allclose(smoothed(planes, gaps, weights), expected, atol=1e-6)


@pytest.mark.parametrize("sides", [(1, 1, 1), (1, 2, 2), (1, 4, 4), (4, 4, 2), (2, 4, 1)])
def test_block_sums_leave_out_what_is_masked(sides):
    random = np.random.default_rng(3)
    planes, valid = random.random((2, 5, 9, 71), np.float32), random.random((5, 9, 71)) < 0.8
    expected = block_reduce(planes * valid, (1, *sides), np.sum)
    planes[:, ~valid] = np.nan
    assert_allclose(block_sums(planes, valid.view(np.uint8), sides), expected, rtol=1e-5)


@pytest.mark.parametrize("bands", [1, 2, 7])
def test_whitening_inverts_the_cholesky_factor(bands):
    roots = np.random.default_rng(bands).normal(size=(3, bands, bands))
    covariances = roots @ roots.swapaxes(1, 2) + 0.01 * np.eye(bands)
    inverses, halves = whitening(covariances)
    assert_allclose(inverses, np.linalg.inv(np.linalg.cholesky(covariances)), atol=1e-9)
    assert_allclose(2 * halves, np.linalg.slogdet(covariances)[1])


@pytest.mark.parametrize("scale", [0.1, 1.0])
def test_the_noises_correlation_is_its_variograms_ratio(scale):
    edges = 20.0 * parcels((256, 256), 3, 12, seed=0)
    image = correlated_noise(edges, 1.0, scale, seed=0)
    near = np.exp(-1 / (4 * scale**2))
    found = noise_correlation(image, np.ones((256, 256), bool))
    assert found == pytest.approx((1 - near**4) / (1 - near), rel=0.1)


def test_lone_spikes_go_and_a_line_of_one_pixel_stays():
    image = np.random.default_rng(3).standard_normal((1, 64, 64))
    image[..., 30, 10:50] += 40
    image[..., [5, 50], [7, 20]] = 1e9, -60
    kept = without_spikes(image, np.ones((64, 64), bool))
    assert not kept[5, 7] and not kept[50, 20]
    assert kept[30, 11:49].all() and kept.mean() > 0.99


def test_a_polynomial_field_starts_from_the_ramp_and_not_from_the_classes():
    regions = 5.0 * parcels((128, 128), 3, 6, seed=4)
    noise = np.random.default_rng(4).normal(0, 0.3, regions.shape)
    values = (regions + np.linspace(0, 8, 128) + noise).astype(np.float32)[None, None]
    fit = FieldFit(values, np.ones((1, 128, 128), bool), "polynomial")
    assert (correct(values, fit.start()[0], fit.places)[0, 0] - regions - noise).std() < 0.15

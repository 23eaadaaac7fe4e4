"""The feature spaces, and the choice among them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from entroseg import segment
from entroseg.features.bias_field import _window_medians
from entroseg.features.noise import autocorrelation, quantile
from entroseg.features.texture import describe
from entroseg.local.lattice import Lattice
from entroseg.sampling.cells import sample_cells
from entroseg.sampling.fill import is_fill
from entroseg.sampling.patches import sample_patches
from entroseg.source import as_source
from entroseg.synthesis.degrade import gaussian_noise, shade
from entroseg.synthesis.vessels import vessel_scene


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_the_running_median_equals_numpy_and_passes_over_gaps():
    random = np.random.default_rng(0)
    values = random.random((30, 11), np.float32)
    values[random.random(values.shape) < 0.3] = values[:9, 0] = np.nan
    found = np.empty((24, 11), np.float32)
    _window_medians(values, found)
    assert_allclose(found, [np.nanmedian(values[n : n + 7], axis=0) for n in range(24)], 1e-6)


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 1])
@pytest.mark.parametrize("shape", [(1,), (10,), (3, 101)])
def test_the_quantile_equals_numpy(shape, share):
    values = np.random.default_rng(0).normal(size=shape)
    assert_allclose(quantile(values, share), np.quantile(values, share, axis=-1))


@pytest.mark.parametrize("shape", [(40, 50), (12, 14, 16)])
def test_fill_is_the_opening_of_its_value(shape):
    pixels = np.random.default_rng(0).random((1, *shape)) < 0.07
    assert_array_equal(is_fill(pixels, np.zeros(1)), ndimage.grey_opening(~pixels[0], size=3))


def test_patches_side_by_side_are_described_as_they_are_alone():
    random = np.random.default_rng(0)
    images = [random.normal(0, 1 + n, shape) for n, shape in enumerate([(50, 37), (31, 64)])]
    sample = sample_patches([as_source(image) for image in images])
    cells = sample_cells(sample, lambda patch: patch.pixels, np.ones(1))
    alone = []
    for patch in sample.patches:
        lattice = Lattice(patch.valid, sample.weights)
        own = describe(patch.pixels.astype(np.float32), lattice, np.ones(1), cells.directions)
        height, width = patch.valid.shape[1:]
        alone.append(own.repeat(4, 2).repeat(4, 3)[:, :, :height, :width])
    together = cells.descriptors.reshape(len(cells.descriptors), -1)[:, cells.cell_of]
    # The coarser scales smooth into the gap, and so weigh an edge a little differently.
    finest = np.s_[:6, sample.valid]
    assert_allclose(together[finest], sample.mosaic(alone)[finest], atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_blank_paper_under_strong_light_is_one_class(seed):
    paper = shade(np.full((240, 240), 200.0), 0.6, multiplicative=True, seed=seed)
    assert segment(gaussian_noise(paper, 4, seed)).n_classes == 1


def test_thin_vessels_are_found_under_strong_noise():
    image, truth = vessel_scene((256, 256), contrast=55, noise=16)
    result = segment(image)
    assert result.n_classes == 2
    assert ((result.labels == 2) & (truth > 0)).sum() > 0.6 * (truth > 0).sum()


@pytest.mark.parametrize("lag", [1, 4, 12])
def test_the_autocorrelation_is_that_of_the_pairs_within_each_region(lag):
    random = np.random.default_rng(lag)
    planes = random.normal(size=(2, 11, 30)).cumsum(axis=1).cumsum(axis=2)
    regions = random.choice(3, (11, 30), p=[0.1, 0.7, 0.2])
    centred = planes - planes[:, regions > 0].mean(axis=1)[:, None, None]
    variance = (centred[:, regions > 0] ** 2).sum(axis=0).mean()
    products = [
        centred[:, y, x] @ centred[:, v, u]
        for y, x in np.argwhere(regions)
        for v, u in ((y + lag, x), (y, x + lag))
        if v < 11 and u < 30 and regions[v, u] == regions[y, x]
    ]
    share = max(np.mean(products) / variance, 0) if lag < 11 else 0
    assert autocorrelation(planes, regions, lag) == pytest.approx((share, variance))

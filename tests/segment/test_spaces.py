"""The feature spaces, and the choice among them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from entroseg import segment
from entroseg.features.bias_field import _window_medians
from entroseg.features.noise import quantile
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

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from entroseg import InputError
from entroseg.published.gaussian_costs import gaussian_costs

TRUTH = np.indices((40, 45))[1] // 15


def stripes(bands):
    random = np.random.default_rng(0)
    noise = random.normal(size=(*TRUTH.shape, bands)) @ (np.eye(bands) + 0.3)
    return np.moveaxis(20 * TRUTH[..., None] + noise, -1, 0)


@pytest.fixture
def zones():
    return np.array([7, 2, 200])[TRUTH] * (np.indices(TRUTH.shape)[0] < 5)


@pytest.mark.parametrize("bands", [1, 4])
def test_costs_equal_scipys(bands, zones):
    image, mask = stripes(bands) + 1e9, np.random.default_rng(1).random(TRUTH.shape) > 0.1
    costs = gaussian_costs(image, zones, mask)
    for cost, name in zip(costs, (2, 7, 200), strict=True):
        own = image[:, mask & (zones == name)]
        density = multivariate_normal(own.mean(axis=1), np.cov(own, bias=True))
        assert cost[mask] == pytest.approx(-density.logpdf(image[:, mask].T), rel=1e-3)
    assert np.isnan(costs[:, ~mask]).all()


def test_zones_keep_their_order_and_repeated_or_flat_bands_do_no_harm(zones):
    band = stripes(1)[0]
    for image in (band[None], np.stack([band, band, 0 * band, 1e-6 * band]), 1.0 * TRUTH[None]):
        cheapest = gaussian_costs(image, zones).argmin(axis=0)
        assert np.array_equal(cheapest, np.array([1, 0, 2])[TRUTH])


@pytest.mark.parametrize("stray", [9, -1, 2.5])
def test_a_stray_label_is_named(zones, stray):
    zones = zones.astype(float)
    zones[20, 20] = stray
    with pytest.raises(InputError, match=f"zone {stray} "):
        gaussian_costs(stripes(1), zones)


def test_other_faults_are_named(zones):
    with pytest.raises(InputError, match="zone 200 has 0 "):
        gaussian_costs(stripes(1), zones, TRUTH < 2)
    with pytest.raises(InputError, match="not 0"):
        gaussian_costs(stripes(1), 0 * zones)
    with pytest.raises(InputError, match=r"\(39, 45\).*\(40, 45\)"):
        gaussian_costs(stripes(1), zones[1:])

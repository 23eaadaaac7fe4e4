"""Each setting does what it says, and each part of a result is what it says."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from entroseg import segment, spatial_entropy
from entroseg.synthesis.regions import random_regions

SOLVERS = ["mean-field", "anneal", "icm", "relaxation", "hmrf-fcm"]


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_beats_the_pixels_alone(noisy, truth, solver):
    mask = np.ones(truth.shape, bool)
    mask[:5, :5] = False
    result = segment(noisy, solver=solver, mask=mask)
    assert (np.digitize(noisy, [90, 150]) + 1 == truth).mean() < 0.76
    assert (result.labels == truth)[mask].mean() > 0.93
    assert_allclose(result.memberships.sum(axis=0), mask, atol=1e-4)
    assert (result.memberships.argmax(axis=0) + 1 == result.labels)[mask].mean() > 0.99


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_trace_ends_on_the_entropies_of_the_labels(noisy, solver):
    result = segment(noisy, solver=solver)
    trace = result.trace
    last = trace[trace["iteration"] == trace["iteration"].max()].set_index("label")
    expected = spatial_entropy(noisy, result.labels)
    assert list(last.index) == [1, 2, 3]
    assert_allclose(last[expected.columns], expected, atol=1e-9)


def test_uncertainty_is_the_entropy_of_the_memberships_and_lies_on_the_borders(noisy):
    result = segment(noisy)
    assert result.memberships.shape == (3, 64, 64)
    assert_allclose(result.uncertainty, stats.entropy(result.memberships, base=3), atol=1e-4)
    assert result.uncertainty[:, [21, 22, 42, 43]].mean() > 3 * result.uncertainty[:, :12].mean()


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    "setting", [{"fuzziness": 1e-4}, {"fuzziness": 1e3}, {"beta": 0}, {"beta": 100}], ids=str
)
def test_extreme_settings_give_memberships_that_sum_to_one(bands, setting, solver):
    for classes in ("auto", 3):
        result = segment(bands, classes, solver=solver, **setting)
        assert result.memberships.min() >= 0
        assert_allclose(result.memberships.sum(axis=0), 1, atol=1e-4)
        assert setting.items() <= result.model.summary().items()


def test_beta_smooths(noisy):
    rough, smooth = (segment(noisy, 3, beta=beta).labels for beta in (0, 2))
    assert (np.diff(rough, axis=0) != 0).sum() > 10 * (np.diff(smooth, axis=0) != 0).sum()


def test_a_cap_of_one_iteration_is_reported(noisy):
    capped, free = (segment(noisy, solver="hmrf-fcm", max_iterations=cap) for cap in (1, 100))
    assert free.converged and not capped.converged
    assert capped.stop_reason != free.stop_reason
    assert "max_iterations" in capped.warnings[0]


def test_detail_gives_coarser_and_finer_classes():
    regions = random_regions((192, 192), 4, 16, seed=1)
    image = np.array([0, 4, 40, 44])[regions] + np.random.default_rng(0).normal(size=regions.shape)
    counts = [segment(image, detail=detail).n_classes for detail in (0.02, 0.3, 1, 3)]
    assert counts == sorted(counts)
    assert counts[0] <= 2 and counts[-1] >= 4


def test_speckle_is_taken_in_logarithms_unless_the_user_says_otherwise(truth, bands):
    speckled = 5.0**truth * np.random.default_rng(0).gamma(2, 1 / 2, truth.shape)
    result = segment(speckled)
    assert result.model.summary()["scale"] == "log"
    assert (result.labels == truth).mean() > 0.97
    assert segment(speckled, scale="linear").model.summary()["scale"] == "linear"
    assert segment(bands).model.summary()["scale"] == "linear"
    assert segment(bands, scale="log").model.summary()["scale"] == "log"


def test_shading_is_used_where_it_helps_unless_the_user_says_otherwise():
    regions = random_regions((192, 192), 2, 8, seed=1)
    even = 100 + 40.0 * regions + np.random.default_rng(0).normal(0, 10, regions.shape)
    shaded = even + np.linspace(-50, 50, 192)
    result, without = segment(shaded), segment(shaded, 2, shading="off")
    assert result.model.summary()["shading"] and not without.model.summary()["shading"]
    assert (result.labels == regions + 1).mean() > 0.98
    assert (without.labels == regions + 1).mean() < 0.9
    assert not segment(even).model.summary()["shading"]
    assert segment(even, shading="on").model.summary()["shading"]


def test_histograms_fit_skewed_classes_better_than_gaussians():
    regions = random_regions((192, 192), 2, 4, seed=2)
    skew = np.random.default_rng(0).exponential(1, regions.shape)
    image = np.where(regions, 1 + skew, skew)
    accuracy = {
        model: (segment(image, 2, class_model=model, scale="linear").labels == regions + 1).mean()
        for model in ("gaussian", "histogram")
    }
    assert accuracy["histogram"] > accuracy["gaussian"] > 0.85


def test_the_published_rule_finds_the_classes_and_obeys_its_thresholds(truth):
    large = truth.repeat(2, axis=0).repeat(2, axis=1)
    image = 60.0 * large + np.random.default_rng(0).normal(0, 10, large.shape)
    result = segment(image, rule="entropy-kl")
    assert result.n_classes == 3
    assert (result.labels == large).mean() > 0.99
    unsplit = segment(image, rule="entropy-kl", initial_classes=2, split_threshold=1e9)
    assert unsplit.n_classes == 2
    assert segment(image, rule="entropy-kl", merge_threshold=1e9).n_classes == 1


def test_the_seed_decides_annealing(noisy):
    first, again, other = (segment(noisy, solver="anneal", seed=s).labels for s in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first != other).any()

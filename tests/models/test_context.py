"""The pieces that zones are learnt with, against SciPy, scikit-image and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage, special, stats
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from entroseg.features.context import Context
from entroseg.features.texture import directions_of
from entroseg.local.lattice import Lattice
from entroseg.models.densities import Densities
from entroseg.models.logistic import Linear, fit_logistic
from entroseg.models.pixel_classifier import FLOOR, Mixtures, PixelClassifier
from entroseg.source import whole


def test_the_regression_equals_scikit_learn_s():
    random = np.random.default_rng(0)
    labels = random.choice(3, 600, p=[0.6, 0.3, 0.1])
    points = (random.normal(size=(7, 3))[:, labels] + random.normal(5, 2, (7, 600))).astype("f4")
    scales, ridge = random.uniform(0.2, 1, 7), 0.05
    ours = special.softmax(fit_logistic(points, labels, 3, scales, ridge).scores(points), axis=0)
    theirs = LogisticRegression(C=1 / (ridge * 600), class_weight="balanced", max_iter=1000)
    theirs.fit(points.T * scales, labels)
    assert_allclose(ours, theirs.predict_proba(points.T * scales).T, atol=0.02)


def test_a_class_s_components_add_up_as_a_mixture():
    means, owners, shares = np.array([[0.0], [5], [2]]), (0, 0, 1), np.array([0.3, 0.7, 1])
    deviations, values = np.array([1, 0.5, 2]), np.linspace(-5, 9, 700, dtype="f4")
    densities = Densities(means, deviations[:, None, None] ** 2, 10.0)
    each = stats.t.pdf(values, 10, means, deviations[:, None]) * shares[:, None]
    posterior = np.array([each[0] + each[1], each[2]]) / each.sum(axis=0)
    costs = Mixtures(densities, owners, shares).costs(values[None])
    assert_allclose(costs, -np.log(posterior + FLOOR), atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 40, 37), (19, 21, 23)], ids=str)
def test_blurs_edges_and_ridges_equal_finite_differences(shape):
    volume, image = shape[0] > 1, np.random.default_rng(1).normal(size=shape).astype("f4")
    axes = [axis for axis in range(3) if shape[axis] > 1]
    lattice = Lattice(np.ones(shape, bool), (float(volume), 1, 1))
    fine = Context(volume, ("blurs", "ridges", "energy"), ()).of(
        image[None], lattice, whole(shape)
    )[0]

    def filtered(plane, taps, axis):
        return ndimage.correlate1d(plane, taps, axis, mode="nearest")

    blurred = image
    for axis in axes:
        blurred = filtered(blurred, np.array([1, 4, 6, 4, 1]) / 16, axis)
    slopes = [filtered(blurred, [-1, 0, 1], axis) for axis in axes]
    hessian = np.array([[filtered(s, [-0.25, 0, 0.25], axis) for axis in axes] for s in slopes])
    for place, axis in enumerate(axes):
        hessian[place, place] = filtered(blurred, [1, -2, 1], axis)
    curvatures = np.linalg.eigvalsh(np.moveaxis(hessian, (0, 1), (-2, -1)))
    expected = [
        blurred,
        np.log(np.linalg.norm(slopes, axis=0) + 0.05),
        curvatures.std(axis=-1) * np.sqrt(len(axes)),
        curvatures.mean(axis=-1),
    ]
    inside = tuple(slice(3, -3) if length > 1 else slice(None) for length in shape)
    assert_allclose(fine[[1, 3, 4, 5]][:, *inside], np.array(expected)[:, *inside], atol=1e-4)


def context_of(values, valid):
    weights = (float(len(valid) > 1), 1, 1)
    kinds = "blurs", "ridges", "energy", "directions"
    context = Context(len(valid) > 1, kinds, directions_of(weights))
    return context, context.of(values, Lattice(valid, weights), whole(valid.shape))[1]


@pytest.mark.parametrize("shape", [(1, 70, 53), (19, 21, 23)], ids=str)
def test_weighing_the_cells_before_their_blurs_equals_weighing_them_after(shape):
    random = np.random.default_rng(2)
    values, valid = random.normal(size=(4, *shape)).astype("f4"), random.random(shape) < 0.8
    context, cells = context_of(values * valid, valid)
    weights = random.normal(size=(3, context.counts(4)[1]))
    assert_allclose(cells.sums(weights), np.tensordot(weights, cells.all(), 1), atol=1e-3)


def test_only_the_directional_planes_change_when_a_pattern_is_turned():
    fibres = ndimage.gaussian_filter1d(np.random.default_rng(3).normal(size=(128, 128)), 3, 0)
    means = []
    for image in (fibres, fibres.T):
        context, cells = context_of(image.astype("f4")[None, None], np.ones((1, 128, 128), bool))
        means.append(cells.all().mean(axis=(1, 2, 3)))
    changes, turning = np.abs(np.subtract(*means)), context.is_directional(1)
    assert changes[~turning].max() < 1e-4 and changes[turning].mean() > 0.2


@pytest.mark.parametrize(("voters", "veto"), [(1, True), (2, False)])
def test_the_vote_equals_its_formula(voters, veto):
    random = np.random.default_rng(voters)
    fine, coarse = random.normal(0, 2, (2, 5, 2500)).astype(np.float32)
    densities = Densities(np.array([[-3.0], [0], [1], [4]]), np.full((4, 1, 1), 0.2))
    mixtures = Mixtures(densities, (0, 1, 1, 2), np.array([1, 0.3, 0.7, 1]))
    lines = [Linear(random.normal(size=(3, 13)), random.normal(size=3)) for _ in range(voters)]
    votes, prior = random.random(1 + voters), random.random(3)
    classifier = PixelClassifier(None, mixtures, tuple(lines), tuple(votes), prior, veto)

    chances = mixtures.posteriors(fine)
    doubts, vetoes = -np.log(chances + 0.01), veto * (-np.log(chances + np.exp(-16)) - 8).clip(0)
    expected = votes[0] * doubts + prior[:, None] + vetoes
    for line, vote in zip(lines, votes[1:], strict=True):
        scores = line.weights @ np.vstack([fine, doubts, coarse]) + line.offsets[:, None]
        expected -= vote * np.log(softmax(scores - vetoes, axis=0) + 0.01)
    assert vetoes.any() == veto
    assert_allclose(classifier.costs(fine, coarse), expected, atol=1e-3)

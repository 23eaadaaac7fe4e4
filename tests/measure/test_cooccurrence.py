import numpy as np
import pytest
from numpy.testing import assert_allclose

from entroseg.measure.cooccurrence import contacts, cooccurrence, unlike_neighbours

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=(2, 13, 17)).astype(np.float32)
LABELS = RANDOM.integers(0, 4, (13, 17), np.uint8)


def ordered_pairs(lag, stride):
    """The classes, from 0, and the values of each pair of labelled pixels, both ways round."""
    for y, x in np.ndindex(LABELS.shape):
        for there, line in (((y + lag, x), x), ((y, x + lag), y)):
            inside = there[0] < 13 and there[1] < 17
            if inside and not line % stride and LABELS[y, x] and LABELS[there]:
                ends = [(LABELS[at] - 1, VALUES[:, *at].astype(float)) for at in ((y, x), there)]
                yield from (ends, ends[::-1])


@pytest.mark.parametrize("stride", [1, 2])
def test_steps_equal_a_plain_count(stride):
    counts, steps = np.zeros((3, 3)), np.zeros((3, 3, 2))
    for (a, first), (b, second) in ordered_pairs(1, stride):
        counts[a, b] += 1
        steps[a, b] += second - first
    found = cooccurrence(VALUES, LABELS, 1, stride, np.zeros((3, 2)))
    assert_allclose(found.counts, counts)
    assert_allclose(contacts(LABELS, stride, 3), counts)
    assert_allclose(found.steps, steps, atol=1e-5)
    if stride == 1:
        assert unlike_neighbours(LABELS) == (counts.sum() - counts.trace()) / 2


def test_lagged_covariances_equal_a_plain_count():
    means, products = RANDOM.normal(size=(3, 2)), [[], [], []]
    for (a, first), (b, second) in ordered_pairs(4, 1):
        if a == b:
            products[a].append(np.outer(first - means[a], second - means[a]))
    found = cooccurrence(VALUES, LABELS, 4, 1, means)
    assert found.counts.diagonal().tolist() == list(map(len, products))
    assert_allclose(found.covariances, [np.mean(each, axis=0) for each in products], atol=1e-6)

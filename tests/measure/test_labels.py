import numpy as np
import pytest
from numpy.testing import assert_array_equal

from entroseg.measure.labels import relabelled


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1, 1::2], np.s_[:0]])
def test_relabelling_equals_indexing(view):
    random = np.random.default_rng(0)
    labels, table = random.integers(0, 256, (40, 50), np.uint8), random.permutation(256)
    assert_array_equal(relabelled(labels[view], table), table[labels[view]])
    assert_array_equal(relabelled(labels.T[view], table), table[labels.T[view]])

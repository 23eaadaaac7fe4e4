from itertools import product

import maxflow
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from entroseg.local.lattice import Lattice
from entroseg.solvers.mean_field import Beliefs, mean_field
from entroseg.synthesis.regions import random_regions


def plain_sweep(beliefs, costs, valid, weights, beta):
    """Row by row, each pixel from all of its 26 neighbours."""
    steps = 0.6 * np.array(weights) ** 2
    offsets = [offset for offset in product((-1, 0, 1), repeat=3) if any(offset)]
    strength = {offset: np.prod(steps ** np.abs(offset)) for offset in offsets}
    finest = int(np.argmax(weights))
    crossing = sum(value for offset, value in strength.items() if offset[finest] == 1)
    padded = np.pad(beliefs, [(0, 0), (1, 1), (1, 1), (1, 1)])
    depth, height, width = valid.shape
    for z, y in product(range(depth), range(height)):
        votes = sum(
            value * padded[:, z + 1 + dz, y + 1 + dy, 1 + dx : width + 1 + dx]
            for (dz, dy, dx), value in strength.items()
        )
        row = softmax(beta / crossing * votes - costs[:, z, y], axis=0)
        padded[:, z + 1, y + 1, 1:-1] = row * valid[z, y]
    return padded[:, 1:-1, 1:-1, 1:-1]


@pytest.mark.parametrize(
    ("shape", "weights"),
    [((1, 9, 37), (0, 1, 1)), ((4, 5, 19), (1, 1, 1)), ((3, 6, 7), (1, 1, 0.3))],
)
def test_sweeps_equal_a_plain_reference(shape, weights):
    random = np.random.default_rng(0)
    valid = random.random(shape) < 0.9
    costs = (random.normal(0, 2, (3, *shape)) * valid).astype(np.float32)
    beliefs, expected = Beliefs(3, Lattice(valid, weights)), np.zeros(costs.shape)
    for _ in range(3):
        beliefs.sweep(costs, 1.3)
        expected = plain_sweep(expected, costs, valid, weights, 1.3)
    assert_allclose(beliefs.memberships, expected, atol=1e-4)
    assert np.array_equal(beliefs.labels(), (expected.argmax(axis=0) + 1) * valid)


@pytest.mark.parametrize("shape", [(128, 128), (127, 125)])
def test_it_is_as_accurate_as_a_minimum_cut(shape):
    truth = random_regions(shape, 2, 10, seed=1)
    image = truth + np.random.default_rng(1).standard_normal(shape)
    costs = np.stack([image**2 / 2, (image - 1) ** 2 / 2], dtype=np.float32)
    graph = maxflow.GraphFloat()
    nodes = graph.add_grid_nodes(shape)
    graph.add_grid_edges(nodes, 1.0, symmetric=True, structure=[[0, 0, 0], [0, 0, 1], [0, 1, 0]])
    graph.add_grid_tedges(nodes, costs[1], costs[0])
    graph.maxflow()
    labels = mean_field(costs, 2.2).labels
    exact = (graph.get_grid_segments(nodes) == truth).mean()
    assert (labels == truth + 1).mean() > max(exact - 0.01, 0.93)


@pytest.mark.parametrize("shape", [(1, 9), (2, 5), (31, 70), (2, 1, 3), (6, 7, 20)])
def test_sweeps_that_follow_each_other_closely_equal_sweeps_in_turn(shape):
    random = np.random.default_rng(len(shape))
    costs, mask = random.random((3, *shape), np.float32) * 4, random.random(shape) < 0.9
    together = mean_field(costs, 2.0, mask=mask, sweeps=6)
    in_turn = mean_field(costs, 2.0, mask=mask, sweeps=6, observer=lambda labels: False)
    assert np.array_equal(together.memberships, in_turn.memberships)

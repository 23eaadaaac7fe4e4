"""Peers with a Markov random field, and the graph cuts that minimise its energy."""

import numpy as np

from benchmarks.peers.common import blurred_start, features, full_rank, unpack

_COST_STEPS = 100


def nipy(image, classes, *, mask=None, channel_axis=None):
    """nipy's variational EM: a blurred start, beta 0.4, 26 neighbours, 10 iterations."""
    from nipy.algorithms.segmentation import Segmentation

    bands, valid = unpack(image, mask, channel_axis)
    bands = full_rank(bands, valid)
    start = blurred_start(bands, valid, classes)
    values = np.zeros((*valid.shape, len(bands)))
    values[valid] = features(bands, valid)
    inside = valid
    if valid.ndim == 2:  # nipy needs a volume, so add a slice that is masked out.
        values, start, inside = (
            np.stack([plane, np.zeros_like(plane)], axis=2) for plane in (values, start, valid)
        )
    shares = (start[..., None] == np.arange(1, classes + 1)).astype(float)
    field = Segmentation(values, mask=inside, ppm=shares, ngb_size=26, beta=0.4)
    field.run(niters=10)
    labels = field.map().astype(np.uint8)
    return labels[:, :, 0] if valid.ndim == 2 else labels


def gco_refits(image, classes, *, mask=None, channel_axis=None):
    """Three rounds of Gaussian refits and alpha expansion with beta 1.5, from a blurred start."""
    from scipy.stats import multivariate_normal

    bands, valid = unpack(image, mask, channel_axis)
    values = features(bands, valid).astype(float)
    labels = blurred_start(bands, valid, classes)
    for _ in range(3):
        members = [values[labels[valid] == k] for k in range(1, classes + 1)]
        members = [member for member in members if len(member) > 1]
        if len(members) < 2:
            break
        costs = np.zeros((len(members), *valid.shape), np.float32)
        for cost, member in zip(costs, members, strict=True):
            covariance = np.cov(member.T) + 1e-4 * np.eye(len(bands))
            cost[valid] = -multivariate_normal(member.mean(axis=0), covariance).logpdf(values)
        labels = alpha_expansion(costs, 1.5) * valid
    return labels


def alpha_expansion(costs, beta):
    """gco's near-minimum of the Potts energy, for (K, *shape) costs."""
    import gco

    classes, shape = len(costs), costs.shape[1:]
    excess = np.minimum(costs - costs.min(axis=0), 2 * len(shape) * beta + 1)
    unary = np.rint(_COST_STEPS * excess).reshape(classes, -1).T.astype(np.int32, order="C")
    pairwise = round(_COST_STEPS * beta) * (1 - np.eye(classes, dtype=np.int32))
    sites = np.arange(len(unary), dtype=np.int32).reshape(shape)
    lines = [np.moveaxis(sites, axis, 0) for axis in range(len(shape))]
    edges = np.concatenate([np.stack([a[:-1].ravel(), a[1:].ravel()], axis=1) for a in lines])
    weights = np.ones(len(edges), np.int32)
    indices = gco.cut_general_graph(edges, weights, unary, pairwise, down_weight_factor=1)
    return (indices.reshape(shape) + 1).astype(np.uint8)


def minimum_cut(costs, beta):
    """PyMaxflow's exact minimum of the Potts energy, for two classes."""
    import maxflow

    sites = costs[0].size
    graph = maxflow.Graph[float](sites, costs[0].ndim * sites)
    nodes = graph.add_grid_nodes(costs.shape[1:])
    forward = maxflow.vonNeumann_structure(ndim=costs[0].ndim, directed=True)
    graph.add_grid_edges(nodes, beta, structure=forward, symmetric=True)
    graph.add_grid_tedges(nodes, costs[1], costs[0])
    graph.maxflow()
    return graph.get_grid_segments(nodes).astype(np.uint8) + 1

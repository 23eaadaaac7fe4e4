"""Regions and their minimum size, against slow references that see the whole image."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from entroseg import InputError
from entroseg.finishing.regions import find_regions
from entroseg.finishing.sieve import sieve
from entroseg.sizes import Size
from entroseg.source import ArraySource


def random_labels(seed, shape):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 0.7)
    bins = np.digitize(field, np.quantile(field, [0.15, 0.4, 0.7]))
    return np.array([0, 200, 3, 17], np.uint8)[bins]


def masks_of(labels):
    """Each region, in the order of their first pixels."""
    masks = []
    for label in np.unique(labels[labels > 0]):
        ids, count = ndimage.label(labels == label)
        masks += [ids == id for id in range(1, count + 1)]
    return sorted(masks, key=np.argmax)


def slow_sieve(labels, least, weights):
    labels = labels.copy()
    while True:
        for mask in sorted(masks_of(labels), key=lambda mask: weights[mask].sum()):
            faces, padded = Counter(), np.pad(labels * ~mask, 1)
            for axis in range(labels.ndim):
                for step in (1, -1):
                    faces.update(np.roll(padded, step, axis)[np.pad(mask, 1)].tolist())
            del faces[0]
            if faces and weights[mask].sum() < least:
                labels[mask] = max(sorted(faces), key=faces.get)
                break
        else:
            return labels


def painted(regions, values):
    whole = np.zeros(regions.source.shape, values.dtype)
    for at, window in enumerate(regions.windows):
        whole[window] = regions.paint(at, values)
    return whole


@pytest.mark.parametrize("shape", [(23, 31), (7, 9, 8), (1, 40)])
@pytest.mark.parametrize("tile_size", [1, 5, None])
def test_regions_are_those_of_the_whole_image(shape, tile_size):
    labels = random_labels(0, shape)
    regions, masks = find_regions(ArraySource(labels[None]), tile_size=tile_size), masks_of(labels)
    ids = painted(regions, np.arange(1, len(regions) + 1))
    assert_array_equal(ids, sum(id * mask for id, mask in enumerate(masks, 1)))
    assert regions.labels.tolist() == [labels[mask][0] for mask in masks]
    assert regions.pixels.tolist() == [mask.sum() for mask in masks]
    assert_allclose(
        regions.sums / regions.pixels[:, None], [np.argwhere(mask).mean(axis=0) for mask in masks]
    )
    assert_array_equal(regions.lows, [np.argwhere(mask).min(axis=0) for mask in masks])
    assert_array_equal(regions.highs, [np.argwhere(mask).max(axis=0) for mask in masks])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("shape", [(19, 22), (6, 7, 8)])
def test_the_sieve_is_exact_whatever_the_tiles(seed, shape):
    labels, least = random_labels(seed, shape), (3, 9, 40)[seed % 3]
    weights = np.random.default_rng(seed).integers(1, 4, shape) / 2 if seed > 2 else np.ones(shape)
    expected = slow_sieve(labels, least, weights)
    assert (expected != labels).any()
    for tile_size in (2, 7, None):
        sizes = weights.__getitem__ if seed > 2 else lambda _: 1.0
        found = sieve(ArraySource(labels[None]), least, sizes, tile_size=tile_size)
        assert_array_equal(painted(*found), expected)


def test_a_region_of_just_the_least_size_and_an_island_stay():
    labels = np.array([[1, 1, 1, 1, 2, 2, 2, 0, 3]], np.uint8)
    assert_array_equal(painted(*sieve(ArraySource(labels[None]), 0.1 + 0.2, lambda _: 0.1)), labels)


def test_a_map_with_no_label_has_no_regions():
    regions, labels = sieve(ArraySource(np.zeros((1, 5, 5), np.uint8)), 4, tile_size=2)
    assert len(regions) == len(labels) == 0


@pytest.mark.parametrize(
    ("text", "unit", "axes", "size"),
    [
        ("0.5ha", "m", 2, 5000),
        ("0,5 Ha", "km", 2, 0.005),
        ("200 µm²", "nm", 2, 2e8),
        ("1 ml", "mm", 3, 1000),
        ("3mm^3", "um", 3, 3e9),
        ("1 acre", "ft", 2, 43560),
    ],
)
def test_sizes_are_converted(text, unit, axes, size):
    assert Size.parse(text).in_unit(unit, axes) == pytest.approx(size)


@pytest.mark.parametrize("text", ["-3", "5 m", "big", "1,000", "nan", ""])
def test_what_is_no_size_is_refused(text):
    with pytest.raises(InputError, match="min_size"):
        Size.parse(text)

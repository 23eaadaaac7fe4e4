import math
from collections import Counter, defaultdict
from itertools import product

import numpy as np
import pandas as pd
import pytest

from entroseg import InputError, spatial_entropy
from entroseg.compiled import threads
from entroseg.local.levels import Extremes, Levels
from entroseg.measure.counts import CODINGS, count_sites
from entroseg.measure.entropy import image_entropy, system_entropy
from entroseg.tiles import tiles, widened


def entropy_of(items):
    return -sum(n / len(items) * math.log2(n / len(items)) for n in Counter(items).values())


def sites_by_label(image, labels, mask, connectivity, coding):
    """Each counted site's (grey level, neighbourhood), found one at a time."""
    moves = [
        m for m in product((-1, 0, 1), repeat=image.ndim) if 0 < np.abs(m).sum() <= connectivity
    ]
    sites = defaultdict(list)
    for site in product(*[range(1, n - 1) for n in image.shape]):
        near = [tuple(a + b for a, b in zip(site, move, strict=True)) for move in moves]
        if mask[site] and all(mask[place] for place in near):
            colour = [int(labels[place]) for place in near]
            colour = sorted(colour) if coding == "counts" else colour
            sites[int(labels[site])].append((int(image[site]), tuple(colour)))
    return sites


def assert_counted_plainly(table, sites):
    assert sites
    assert set(table.index[table.pixels > 0]) == set(sites)
    for label, found in sites.items():
        greys, colours = zip(*found, strict=True)
        expected = [len(found), entropy_of(greys), entropy_of(colours), entropy_of(found)]
        assert table.loc[label].tolist() == pytest.approx(expected, abs=1e-9)


def patchy(shape, values, random):
    """Blocks with specks, so that both uniform and mixed neighbourhoods occur."""
    blocks = random.choice(values, [n // 4 + 1 for n in shape])
    labels = blocks[np.ix_(*[np.arange(n) // 4 for n in shape])]
    return np.where(random.random(shape) < 0.1, random.choice(values, shape), labels)


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize(
    ("shape", "connectivity"),
    [((31, 40), 1), ((31, 40), 2), ((9, 10, 11), 1), ((9, 10, 11), 2), ((9, 10, 11), 3)],
)
@pytest.mark.parametrize(
    "values",
    [
        np.array([0, 1], np.uint8),
        np.array([3, 7, 200], np.uint8),
        np.arange(-4, 9, dtype=np.int8),
        np.arange(700) * 10**9 - 5,
        np.array([-1.0, 2.0, 70000.0], np.float32),
    ],
    ids=["two", "gaps", "signed", "many", "float"],
)
def test_equals_plain_counting(shape, connectivity, coding, values):
    random = np.random.default_rng(0)
    image = random.integers(0, 6, shape, np.uint8) * 51
    labels, mask = patchy(shape, values, random), random.random(shape) > 0.02
    table = spatial_entropy(image, labels, mask=mask, connectivity=connectivity, coding=coding)
    assert_counted_plainly(table, sites_by_label(image, labels, mask, connectivity, coding))
    assert list(table.index) == sorted(set(labels[mask].tolist()))
    assert (table.joint <= table.radiometric + table.spatial + 1e-9).all()


def test_rows_longer_than_one_run_and_more_labels_than_table_rows():
    random = np.random.default_rng(1)
    image = random.integers(0, 256, (5, 9000), np.uint8)
    everywhere = np.ones(image.shape, bool)
    labels = patchy(image.shape, [0, 1], random)
    sites = sites_by_label(image, labels, everywhere, 1, "configuration")
    assert_counted_plainly(spatial_entropy(image, labels), sites)
    labels = np.arange(image.size).reshape(image.shape)
    labels[:, -20:] = 10**6
    last = spatial_entropy(image, labels).loc[[10**6]]
    sites = sites_by_label(image[:, -21:], labels[:, -21:], everywhere, 1, "configuration")
    assert_counted_plainly(last, sites)


def test_image_and_system_entropy():
    random = np.random.default_rng(2)
    image, labels = random.integers(0, 9, (2, 20, 20), np.uint8)
    mask = random.random(image.shape) > 0.1
    sites = sites_by_label(image, labels, mask, 1, "configuration")
    triples = [(label, site) for label, found in sites.items() for site in found]
    assert system_entropy(image, labels, mask=mask) == pytest.approx(entropy_of(triples))
    assert image_entropy(image, mask=mask) == pytest.approx(entropy_of(image[mask].tolist()))


@pytest.mark.parametrize("names", [(0, 1), (7, 200)])
def test_two_halves_on_paper(names):
    labels = np.repeat([np.repeat(names, 5)], 6, axis=0)
    rows = np.indices(labels.shape)[0].astype(np.uint8)
    # Each half has 4 x 4 sites, in four grey levels, and one column of them touches the other.
    border = 0.25 * 2 + 0.75 * math.log2(4 / 3)
    table = spatial_entropy(rows, labels)
    assert table.to_numpy() == pytest.approx(np.array([[16, 2, border, 2 + border]] * 2))


@pytest.mark.parametrize("place", [(0, 0), (4, 4)])
def test_one_label_and_one_pixel_have_no_spatial_entropy(place):
    image, labels = np.arange(81).reshape(9, 9), np.ones((9, 9), int)
    assert spatial_entropy(image, labels).spatial.tolist() == [0]
    labels[place] = 2
    assert spatial_entropy(image, labels).loc[2].tolist()[1:] == [0, 0, 0]


def test_nothing_to_count_gives_an_empty_or_zero_table():
    assert spatial_entropy(np.ones((5, 5)), np.ones((5, 5)), mask=np.zeros((5, 5))).empty
    assert spatial_entropy(np.ones((2, 2)), np.ones((2, 2))).loc[1].tolist() == [0, 0, 0, 0]


@pytest.fixture
def stripes():
    labels = np.repeat([np.arange(64) * 3 // 64], 64, axis=0)
    return 60 + 60 * labels + np.random.default_rng(3).normal(0, 10, labels.shape), labels


@pytest.mark.parametrize("filler", [0, 1e9, np.nan])
def test_what_lies_under_the_mask_or_an_ignored_label_changes_nothing(stripes, filler):
    image, labels = stripes
    framed = np.pad(image, 96, constant_values=filler)
    marks = np.pad(labels, 96, constant_values=-9999)
    alone = spatial_entropy(image, labels)
    pd.testing.assert_frame_equal(spatial_entropy(framed, marks, mask=marks >= 0), alone)
    pd.testing.assert_frame_equal(spatial_entropy(framed, marks, ignore_label=-9999), alone)


def test_pixels_that_are_not_finite_are_masked(stripes):
    image, labels = stripes
    image[10, 10], image[30, 40] = np.nan, np.inf
    masked = spatial_entropy(np.nan_to_num(image), labels, mask=np.isfinite(image))
    pd.testing.assert_frame_equal(spatial_entropy(image, labels), masked)


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a.astype(np.int64),
        lambda a: a.astype(">u2") * 257,
        lambda a: a.astype(np.float32) / 255,
        lambda a: a * 1e-9 - 3e-8,
        lambda a: (a.astype(int) - 128).astype(np.int8),
        np.asfortranarray,
    ],
)
def test_units_and_types_of_8_bit_values_change_nothing(stripes, convert):
    image, labels = stripes[0].astype(np.uint8), stripes[1]
    expected = spatial_entropy(image, labels)
    pd.testing.assert_frame_equal(spatial_entropy(convert(image), labels), expected)


def test_an_outlier_does_not_squeeze_the_bins(stripes):
    image, labels = stripes
    clean = spatial_entropy(image, labels)
    image[5, 5] = 1e12
    spoilt = spatial_entropy(image, labels)
    assert spoilt.attrs["limits"][1] < 400
    assert np.abs(spoilt.radiometric - clean.radiometric).max() < 0.6


def test_each_band_has_its_table_and_a_single_slice_is_an_image(stripes):
    image, labels = stripes
    tables = spatial_entropy(np.dstack([image, image**2]), labels, channel_axis=-1)
    pd.testing.assert_frame_equal(tables.loc[1], spatial_entropy(image**2, labels))
    pd.testing.assert_frame_equal(tables.loc[0], spatial_entropy(image[None], labels[None]))


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize(
    ("shape", "connectivity"), [((70, 65), 1), ((70, 65), 2), ((33, 9, 40), 3)]
)
def test_tiles_add_up_exactly(shape, connectivity, coding):
    random = np.random.default_rng(4)
    image, mask = random.standard_cauchy(shape), random.random(shape) > 0.01
    labels = patchy(shape, [1, 2], random) + 500 * (np.indices(shape)[0] // 20)
    mask[:, :3] = False
    options = {"connectivity": connectivity, "coding": coding}
    extremes, parts = Extremes(image.size), []
    for window in tiles(shape, 32):
        extremes.add(image[window], mask[window])
    for window in tiles(shape, 32):
        wide, _ = widened(window, 1, shape)
        counts = count_sites(
            image[wide][None], labels[wide], [extremes.levels()], mask=mask[wide], **options
        )
        parts.append(counts)
    whole = spatial_entropy(image, labels, mask=mask, **options)
    pd.testing.assert_frame_equal(sum(parts).table(), whole, check_exact=True)


def test_counts_on_other_levels_do_not_add(stripes):
    image, labels = stripes
    first, second = (count_sites(image[None], labels, [Levels(0, top)]) for top in (200, 300))
    with pytest.raises(InputError, match="same levels"):
        first + second


def test_thread_count_and_table_size_change_nothing(monkeypatch):
    random = np.random.default_rng(5)
    image = random.integers(0, 256, (1600, 1600), np.uint8)
    labels = patchy(image.shape, np.arange(3, dtype=np.uint8), random)
    tables = []
    for count in (1, 4):
        monkeypatch.setattr(threads, "_threads", count)
        tables.append(spatial_entropy(image, labels, connectivity=2))
    halves = [
        count_sites(image[None, rows], labels[rows], [Levels.of(image)], connectivity=2)
        for rows in (slice(0, 801), slice(799, None))
    ]
    for table in (tables[1], sum(halves).table()):
        pd.testing.assert_frame_equal(table, tables[0], check_exact=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": np.zeros((4, 5))}, r"\(4, 5\).*\(4, 4\)"),
        ({"mask": np.ones((3, 4))}, r"\(3, 4\).*\(4, 4\)"),
        ({"labels": np.full((4, 4), 0.5)}, "whole numbers"),
        ({"connectivity": 8}, "connectivity"),
        ({"coding": "count"}, "configuration, counts"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        spatial_entropy(np.zeros((4, 4)), **{"labels": np.zeros((4, 4))} | change)

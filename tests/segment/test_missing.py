"""Bands with gaps, and undeclared fill."""

import json

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.stats import multivariate_normal

import entroseg
from entroseg import Settings, segment
from entroseg.fitting.fit import fit_model
from entroseg.sampling.gaps import BandMixture
from entroseg.sampling.prepared import prepared
from entroseg.source import as_source


def dates(truth, count=8, seed=0):
    seasons = 500 + 300 * np.sin(np.arange(count) / 2 + np.arange(4)[:, None])
    return np.rint(seasons[truth] + np.random.default_rng(seed).normal(0, 30, (64, 64, count)))


def clouds(shape, share=0.25):
    field = ndimage.gaussian_filter(np.random.default_rng(5).normal(size=shape), (4, 4, 0))
    return field > np.quantile(field, 1 - share, axis=(0, 1))


def strokes(truth):
    return truth * (np.arange(64) % 16 == 3)[:, None]


def test_the_draws_have_the_conditional_moments_of_the_mixture():
    random = np.random.default_rng(0)
    root, means = random.normal(size=(5, 5)), random.normal(0, 1.5, (3, 5))
    spread, shares = root @ root.T + np.eye(5), np.array([0.2, 0.3, 0.5])
    mixture = BandMixture(np.zeros(5), np.ones(5), shares, means, np.linalg.inv(spread))
    pixels, known = random.normal(0, 2, (5, 6)), random.random((5, 6)) < 0.5
    known[0] = True
    many = (each.repeat(20_000, axis=1) for each in (pixels, known))
    drawn = np.split(mixture.completed(*many, np.arange(120_000)), 6, axis=1)
    for found, x, seen in zip(drawn, pixels.T, known.T, strict=True):
        own = spread[seen][:, seen]
        odds = shares * multivariate_normal(x[seen], own).pdf(means[:, seen])
        slopes = np.linalg.solve(own, spread[seen])
        centres = means + (x - means)[:, seen] @ slopes
        between = np.cov(centres.T, aweights=odds, bias=True)
        assert_allclose(found.mean(axis=1), odds @ centres / odds.sum(), atol=0.1)
        assert_allclose(np.cov(found), spread - spread[:, seen] @ slopes + between, 0.05, 0.2)


@pytest.mark.parametrize("path", ["searched", "taught", "applied", "shared"])
def test_a_pixel_is_labelled_from_the_bands_that_it_has(truth, path):
    stack = dates(truth)
    stack[clouds(stack.shape)] = np.nan
    stack[:4, :4] = np.nan
    if path == "applied":
        result = entroseg.fit([dates(truth, seed=1)], channel_axis=-1).apply(stack, channel_axis=-1)
    elif path == "shared":
        result = entroseg.fit([stack, stack], channel_axis=-1).apply(stack, channel_axis=-1)
    else:
        result = segment(stack, zones=strokes(truth) if path == "taught" else None, channel_axis=-1)
    assert_array_equal(result.mask, np.isfinite(stack).any(axis=-1))
    counts = np.histogram2d(result.labels[result.mask], truth[result.mask], 3)[0]
    assert result.n_classes == 3 and counts.max(axis=0).sum() > 0.99 * counts.sum()


@pytest.mark.parametrize("count", [2, 3])
def test_the_gaps_of_few_bands_make_no_class(truth, count):
    stack = 60.0 * truth[..., None] + np.random.default_rng(0).normal(0, 12, (64, 64, count))
    stack[:24, :, 0] = np.nan
    assert (segment(stack, channel_axis=-1).labels == truth).mean() > 0.99


def test_a_file_a_masked_array_and_what_was_read_have_the_same_gaps(truth, tmp_path):
    gaps = clouds((64, 64, 8))
    stack = np.where(gaps, -1, dates(truth)).astype(np.int16)
    nodata = [(42113, "s", 0, "-1", True)]
    tifffile.imwrite(path := tmp_path / "a.tif", stack, planarconfig="contig", extratags=nodata)
    result = segment(path)
    assert result.mask.all() and result.classes.filter(like="minimum").min(axis=None) > 0
    assert_array_equal(segment(entroseg.read_image(path)).labels, result.labels)
    assert_array_equal(
        segment(np.ma.array(stack, mask=gaps), channel_axis=-1).labels, result.labels
    )
    result.save(tmp_path / "out")
    assert "lack some bands" in (tmp_path / "out" / "summary.json").read_text()


def test_a_date_that_is_all_cloud(truth, tmp_path):
    whole, stack = dates(truth, seed=1), dates(truth)
    stack[..., :3] = np.nan
    known = segment(whole, channel_axis=-1)
    known.model.save(tmp_path / "model.json")
    applied = entroseg.load_model(tmp_path / "model.json").apply(stack, channel_axis=-1)
    assert (applied.labels == known.labels).mean() > 0.99
    assert segment(stack, channel_axis=-1).n_classes == 3


def test_a_shared_fit_takes_images_that_lack_a_whole_band(truth):
    whole, early, late = (dates(truth, seed=seed) for seed in (1, 2, 3))
    early[..., :3], late[..., -3:] = np.nan, np.nan
    expected = segment(whole, channel_axis=-1).labels
    zones = np.where(np.random.default_rng(0).random(truth.shape) < 0.05, expected, 0)
    models = [
        entroseg.fit([early, whole], channel_axis=-1),
        entroseg.fit([early, late], 3, channel_axis=-1),
        entroseg.fit([early, whole], zones=[zones, None], channel_axis=-1),
    ]
    for model in models:
        for image in (whole, early, late):
            assert (model.apply(image, channel_axis=-1).labels == expected).mean() > 0.97


@pytest.mark.parametrize("from_a_file", [False, True])
def test_the_statistics_of_a_band_leave_out_the_estimates_in_its_gaps(truth, from_a_file, tmp_path):
    stack = np.where(clouds((64, 64, 8)), np.nan, dates(truth)).astype(np.float32)
    tifffile.imwrite(path := tmp_path / "a.tif", stack, planarconfig="contig")
    result = segment(path) if from_a_file else segment(stack, channel_axis=-1)
    for row in result.classes.to_dict("records"):
        values = stack[result.labels == row["label"]].astype(float)
        assert row["pixels"] == len(values) and np.isnan(values).any()
        for name, of in {"mean": np.nanmean, "deviation": np.nanstd, "maximum": np.nanmax}.items():
            found = [row[f"{name}_{band}"] for band in range(1, 9)]
            assert found == pytest.approx(of(values, axis=0), rel=1e-9)


@pytest.mark.parametrize("fill", [0, -9999, 65535])
def test_fill_is_missing_on_every_path(noisy, truth, fill, tmp_path):
    scene = noisy + 200
    alone, framed = segment(scene), np.pad(scene, 20, constant_values=fill)
    searched = segment(framed)
    by_window = fit_model([as_source(framed)], Settings()).apply(framed)
    taught = segment(framed, zones=np.pad(truth, 20))
    for result in (searched, by_window, alone.model.apply(framed), taught):
        assert_array_equal(result.mask, framed != fill)
        assert (result.labels[20:-20, 20:-20] == alone.labels).mean() > 0.97
    assert not searched.model.apply(np.full((40, 40), fill)).labels.any()
    searched.save(tmp_path)
    assert "are fill" in json.loads((tmp_path / "summary.json").read_text())["image"]["notes"][-1]
    assert segment(framed, fill="off").mask.all()


@pytest.mark.parametrize("side", [96, 600])
def test_a_hole_in_the_scene_is_fill_and_a_clipped_core_is_not(side):
    radius = np.hypot(*(np.indices((side, side)) - side / 2))
    noise = np.random.default_rng(0).normal(0, 2, radius.shape)
    clipped = ((radius - side / 12) * 10).clip(-20, 200) + noise
    holed = np.where(radius < side / 12, 0, 200 + noise)
    framed = np.pad(np.ones(radius.shape, bool), 7)
    assert_array_equal(segment(np.pad(clipped.clip(0), 7)).mask, framed)
    assert_array_equal(segment(np.pad(holed, 7)).mask, np.pad(holed, 7) > 0)


def test_the_corner_beside_a_swath_is_fill(bands):
    bands[np.add.outer(range(64), range(64)) < 20] = 0
    assert_array_equal(prepared(as_source(bands), Settings())[1].fill, [0])


def test_a_zone_on_the_fill_makes_it_a_class(bands, truth):
    framed = np.pad(bands, 10)
    result = segment(framed, zones=np.pad(truth, 10, constant_values=4))
    assert result.labels[0, 0] == result.model.apply(framed).labels[0, 0] == 4


@pytest.mark.parametrize("kind", ["objects", "clipped", "dark", "white", "clean"])
def test_a_background_is_no_fill(kind):
    y, x = np.mgrid[:96, :96]
    noise, radius = np.random.default_rng(0).normal(0, 1, y.shape), np.hypot(y - 48, x - 48)
    image = {
        "objects": (100 + noise) * (np.hypot(y % 32 - 16, x % 32 - 16) < 9),
        "clipped": (4 * (35 - radius) + noise).clip(0),
        "dark": np.where(radius < 42, 1 + 100 * (radius < 35) + noise.clip(0), 0),
        "white": np.where(radius < 35, 100 + noise, 255),
        "clean": 100.0 * (radius < 35),
    }[kind]
    assert prepared(as_source(image), Settings())[1].fill is None

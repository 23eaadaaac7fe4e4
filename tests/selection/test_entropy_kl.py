import numpy as np
import pytest
import tifffile
from scipy.special import softmax, xlogy
from scipy.stats import entropy, norm

from entroseg.compiled import threads
from entroseg.published.entropy_kl import (
    class_entropies,
    entropy_kl,
    equal_share_entropy,
    kl_information,
    merge_similar,
    split,
)
from entroseg.published.segmenter import FuzzyCMeans, HmrfFcm
from entroseg.synthesis.mosaic import mosaic
from entroseg.synthesis.regions import sized_regions

TRUTH = sized_regions((128, 128), (8808, 3276, 4300))
IMAGE = 60 + 60.0 * TRUTH + np.random.default_rng(0).normal(0, 10, TRUTH.shape)
both_segmenters = pytest.mark.parametrize("segmenter", [HmrfFcm, FuzzyCMeans])


@pytest.fixture(scope="module")
def partition():
    segmenter = HmrfFcm(IMAGE, tolerance=1e-5)
    return segmenter.segment(segmenter.start(3))


def test_hmrf_fcm_ends_on_a_fixed_point_of_equations_2_to_8(partition):
    assert partition.converged
    padded, exponents = np.pad(partition.labels, 1), []
    for label, weights in enumerate(partition.memberships.astype(float), start=1):
        mean = np.average(IMAGE, weights=weights)
        deviation = np.average((IMAGE - mean) ** 2, weights=weights) ** 0.5
        near = [np.roll(padded, step, axis)[1:-1, 1:-1] for step in (-1, 1) for axis in (0, 1)]
        unlike = sum(neighbour != label for neighbour in near)
        exponents.append(norm.logpdf(IMAGE, mean, deviation) / 4 - unlike)
    assert np.abs(softmax(exponents, axis=0) - partition.memberships).max() < 1e-4


def test_equations_9_and_10(partition):
    expected = [
        -xlogy(shares, shares)[partition.labels == label].sum()
        for label, shares in enumerate(partition.memberships.astype(float), start=1)
    ]
    assert class_entropies(partition.memberships) == pytest.approx(expected)
    assert equal_share_entropy(4) == pytest.approx(-0.25 * np.log(0.25))


def test_equation_12_is_the_mean_of_two_divergences():
    values = np.random.default_rng(1).normal(size=500)
    p, q = norm.pdf(values, 0, 1), norm.pdf(values, 1, 2)
    expected = (entropy(p, q) + entropy(q, p)) / 2
    assert kl_information(-np.log(p), -np.log(q)) == pytest.approx(expected)


def test_a_merge_undoes_a_split(partition):
    segmenter = HmrfFcm(IMAGE)
    shared = split(partition.memberships, [1], np.random.default_rng(0))
    assert shared[0] + shared[3] == pytest.approx(partition.memberships[0], abs=1e-6)
    twins = segmenter.segment(shared)
    merged, moves = merge_similar(segmenter, twins, 1.0)
    assert [move.classes for move in moves] == [(1, 2)]
    assert np.array_equal(merged[0], twins.memberships[0] + twins.memberships[1])


@pytest.mark.parametrize(("segmenter", "accuracy"), [(HmrfFcm, 0.995), (FuzzyCMeans, 0.98)])
@pytest.mark.parametrize("start", [1, 2, 8])
def test_finds_three_classes_in_order(segmenter, accuracy, start):
    search = entropy_kl(segmenter(IMAGE), initial_classes=start)
    assert search.initial.n_classes == start
    assert search.split.n_classes > search.n_classes == 3
    assert (search.labels == TRUTH + 1).mean() > accuracy


def test_the_real_mosaic_goes_from_two_classes_to_three(shared_data):
    covers = ("water", "grass", "roof")
    patches = [tifffile.imread(shared_data / f"patch/wv2pan_{cover}_1.tif") for cover in covers]
    search = entropy_kl(HmrfFcm(mosaic(patches, TRUTH).image))
    assert (search.labels == np.array([1, 3, 2])[TRUTH]).mean() > 0.995


def test_the_thresholds_decide():
    unsplit = entropy_kl(HmrfFcm(IMAGE), split_threshold=1e6)
    assert (unsplit.n_classes, unsplit.moves, unsplit.capped) == (2, [], False)
    unmerged = entropy_kl(HmrfFcm(IMAGE), merge_threshold=0, max_classes=6)
    assert unmerged.capped
    assert unmerged.n_classes == 6
    assert entropy_kl(HmrfFcm(IMAGE), merge_threshold=1e9).n_classes == 1


@both_segmenters
@pytest.mark.parametrize("filler", [0, 1e9])
def test_a_masked_frame_changes_nothing(segmenter, filler):
    inside = np.pad(np.ones(TRUTH.shape, bool), 8)
    framed = segmenter(np.pad(IMAGE, 8, constant_values=filler), mask=inside)
    assert np.array_equal(entropy_kl(framed).labels, np.pad(entropy_kl(segmenter(IMAGE)).labels, 8))


@both_segmenters
def test_a_volume_of_several_bands(segmenter):
    truth = np.indices((6, 40, 60))[2] // 20
    image = 6 * truth[..., None] + np.random.default_rng(2).normal(size=(*truth.shape, 2))
    search = entropy_kl(segmenter(image, channel_axis=-1, spacing=(4, 1, 1)))
    assert (search.labels == truth + 1).mean() > 0.98


@both_segmenters
def test_constant_and_two_valued_images(segmenter):
    assert entropy_kl(segmenter(np.full((20, 20), 7))).n_classes == 1
    halves = np.indices((20, 20))[1] // 7 > 0
    assert np.array_equal(entropy_kl(segmenter(halves)).labels, halves + 1)


@both_segmenters
def test_one_iteration_does_not_converge(segmenter):
    capped = segmenter(IMAGE, max_iterations=1)
    assert not capped.segment(capped.start(3)).converged


def test_thread_count_changes_nothing(monkeypatch):
    results = []
    for count in (1, 4):
        monkeypatch.setattr(threads, "_threads", count)
        segmenter = HmrfFcm(np.tile(IMAGE, (5, 5)), max_iterations=3)
        results.append(entropy_kl(segmenter, max_classes=4).final.memberships)
    assert np.array_equal(*results)


@pytest.mark.parametrize("start", [1, 2, 5])
def test_there_are_three_segmentations_however_many_splits(start, monkeypatch):
    segmenter, counts = HmrfFcm(IMAGE), []
    segment = segmenter.segment
    monkeypatch.setattr(segmenter, "segment", lambda u: counts.append(len(u)) or segment(u))
    search = entropy_kl(segmenter, initial_classes=start, split_threshold=3, max_classes=9)
    assert counts == [start, 9, 3]
    assert search.n_split == 9

import numpy as np
import pytest
from scipy import ndimage
from scipy.stats import entropy, norm

from entroseg.figures.studies import draw_curves, draw_filters
from entroseg.local.thresholds import threshold
from entroseg.papers import verdict
from entroseg.papers.maitre.lookalikes import TOLERANCE, lookalikes
from entroseg.papers.maitre.zones import training_zones
from entroseg.papers.zhao.starts import coinciding
from entroseg.papers.zhao.thresholds import map_thresholds
from entroseg.published.entropy_kl import entropy_kl
from entroseg.published.filter_study import compare_filters
from entroseg.published.schedules import compare_schedules
from entroseg.published.score import score
from entroseg.published.segmenter import FuzzyCMeans, HmrfFcm
from entroseg.published.threshold_grid import threshold_grid
from entroseg.synthesis.radar import radar_scene
from entroseg.synthesis.regions import parcels
from entroseg.synthesis.text import text_scene

TEXT = text_scene((80, 160), height=40)
RADAR = radar_scene(parcels((48, 48), 3, 3), [-20, -12, -4], looks=8)
CROSS = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])


def bits(values):
    return entropy(np.unique(values, return_counts=True)[1], base=2)


def by_counting(greys, dark):
    """The dark class's radiometric and spatial entropy, coded by counts."""
    sites = np.pad(dark[1:-1, 1:-1], 1)
    return bits(greys[sites]), bits(ndimage.convolve(dark.astype(int), CROSS)[sites])


def test_a_row_of_table_1_equals_plain_counting():
    filtered = ndimage.median_filter(TEXT.image, 5, mode="nearest")
    dark = filtered <= 147
    table = compare_filters(TEXT.image, 147).table.set_index(["coding", "filter"])
    before, spatial = by_counting(TEXT.image, dark)
    after, _ = by_counting(filtered, dark)
    expected = [spatial, before, after, before - after]
    assert table.loc["counts", "median 5x5"].tolist() == pytest.approx(expected, abs=1e-9)


def test_filters_ignore_masked_pixels():
    mask = np.broadcast_to(np.arange(160) < 100, (80, 160))
    spoilt = np.where(mask, TEXT.image, 0).astype(np.uint8)
    clean, other = (compare_filters(image, mask=mask) for image in (TEXT.image, spoilt))
    assert clean.table.equals(other.table)


def test_a_filter_that_erases_the_dark_class_gives_an_empty_row_and_still_draws():
    image = np.full((30, 30), 200, np.uint8)
    image[5::7, 5::7] = 0
    study = compare_filters(image, 100)
    assert study.table.query("filter == 'median 3x3'")["spatial"].isna().all()
    assert len(draw_filters(image, study.labels, study.table).axes) == 8


def test_a_lookalike_has_the_entropies_asked_for():
    _, image = next(lookalikes(6.88, 1.51, 147, attempts=10))
    assert by_counting(image, image <= 147) == pytest.approx((6.88, 1.51), abs=TOLERANCE)


def test_schedules_start_together_and_end_at_their_own_labels():
    initial = threshold(TEXT.image, 147)
    study = compare_schedules(TEXT.image, initial, temperatures=[4], decays=[0.8], sweeps=40)
    assert list(study.labels) == ["T=4, p=0.8", "ICM", "relaxation"]
    ink = study.curves.query("label == 1").groupby("run")["radiometric"]
    assert ink.first().tolist() == pytest.approx([by_counting(TEXT.image, initial == 1)[0]] * 3)
    for run, labels in study.labels.items():
        assert ink.last()[run] == pytest.approx(by_counting(TEXT.image, labels == 1)[0])
    assert [len(axes.lines) for axes in draw_curves(study.curves).axes] == [6] * 4


def test_training_zones_copy_a_small_part_of_each_class():
    labels = TEXT.truth + 1
    zones = training_zones(labels, 2, seed=0)
    assert set(np.unique(zones)) == {0, 1, 2}
    assert np.array_equal(zones[zones > 0], labels[zones > 0])
    assert np.count_nonzero(zones) <= 4 * 15**2


@pytest.mark.parametrize("segmenter", [HmrfFcm, FuzzyCMeans])
def test_the_grid_of_thresholds_gives_the_labels_of_separate_runs(segmenter):
    bound = segmenter(RADAR.image)
    table = threshold_grid(bound, [1, 30, 1e4], [0.01, 0.3, 3, 1e3], lambda x: {"x": x}, seed=3)
    for cell in table.itertuples():
        pair = {"split_threshold": cell.split_threshold, "merge_threshold": cell.merge_threshold}
        alone = entropy_kl(bound, seed=3, **pair)
        assert np.array_equal(cell.x, alone.labels)
        assert (cell.after_splitting, cell.capped) == (alone.n_split, alone.capped)
    assert len({labels.max() for labels in table["x"]}) > 2


def test_the_fitted_pair_is_a_right_one():
    segmenter = HmrfFcm(RADAR.image, fuzziness=2)
    table = map_thresholds(segmenter, 3, RADAR.truth + 1, [1, 1e4], [0.01, 1, 1e3], seed=3)
    assert not table["right"].all()
    assert table.query("fitted")["right"].tolist() == [True]


def test_right_means_the_right_covers_where_they_are_marked():
    rows, columns = np.indices((4, 4)) // 2 + 1
    marks = rows * (columns == 1)
    assert score(3 - rows, 2, rows)["right"]
    assert score(np.where(marks, rows, 1), 2, marks)["right"]
    assert score(columns, 2, marks)["outcome"] == "wrong covers"
    extra = score(np.where(marks, rows, 3), 2, marks)
    assert (extra["right"], extra["outcome"]) == (False, "right covers, and more")


@pytest.mark.parametrize("other", [(50.7, 5), (51.3, 5), (50, 5.5), (50, 6.2)])
def test_classes_coincide_when_their_densities_are_within_the_tolerance(other):
    greys = np.linspace(0, 100, 4001)
    p, q = norm.pdf(greys, 50, 5), norm.pdf(greys, *other)
    same = (entropy(p, q) + entropy(q, p)) / 2 <= verdict.TOLERANCE
    means, deviations = np.transpose([(50, 5), (90, 5), other])
    assert coinciding(means, deviations).tolist() == [1, 2, 1 if same else 3]

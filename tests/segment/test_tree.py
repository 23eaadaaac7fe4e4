"""One search serves every count, and the way that an image lies or is framed changes nothing."""

import gc
import pickle
from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_array_equal

from entroseg import InputError, Settings, load_model, segment
from entroseg.mixture.em import EM
from entroseg.published.entropy_kl import entropy_kl
from entroseg.published.segmenter import HmrfFcm
from entroseg.sampling.patches import sample_patches
from entroseg.search.candidates import Candidate
from entroseg.search.score import SpaceStatistics
from entroseg.search.spaces import Spaces
from entroseg.search.tuning import TUNED
from entroseg.source import as_source
from entroseg.synthesis.degrade import correlated_noise, gaussian_noise
from entroseg.synthesis.regions import parcels, random_regions

CAMERA = skimage.data.camera()[::3, ::2]


@pytest.fixture(scope="module")
def found():
    return segment(CAMERA)


def test_a_given_count_is_a_cut_of_the_same_tree(found):
    assert_array_equal(segment(CAMERA, found.n_classes).labels, found.labels)
    for count in (1, 3, 12):
        other = found.with_classes(count)
        assert set(other.labels.flat) == set(range(1, count + 1))
        assert_array_equal(other.labels, segment(CAMERA, count).labels)


def test_a_saved_or_pickled_model_keeps_its_tree(found, tmp_path):
    found.model.save(tmp_path / "model.json")
    for model in (load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(found.model))):
        assert_array_equal(model.with_classes(7).apply(CAMERA).labels, found.with_classes(7).labels)


@pytest.mark.parametrize("count", [0, 40, 2.5])
def test_a_count_beyond_the_tree_is_refused(found, count):
    with pytest.raises(InputError, match="classes"):
        found.with_classes(count)


def test_a_count_beyond_the_usual_tree_grows_a_larger_one():
    assert len(np.unique(segment(CAMERA, 20).labels)) == 20


def test_cuts_through_white_noise_are_not_refitted(monkeypatch):
    truth = random_regions((128, 128), 3, seed=1)
    result = segment(60.0 * truth + np.random.default_rng(1).normal(0, 20, truth.shape))
    steps, step = [], EM.step
    monkeypatch.setattr(EM, "step", lambda em, last: steps.append(1) or step(em, last))
    assert [len(cut) for cut in result.model.predictor.cuts.values()] == list(range(1, 15))
    assert 0 < len(steps) < 14


def test_the_tree_does_not_depend_on_the_learned_weights():
    sample = [as_source(CAMERA)]
    trees = []
    for tuning in (TUNED, replace(TUNED, offset=20.0, border=0.1, gain=0.0)):
        plain = Spaces(sample_patches(sample), sample, "auto", tuning).plain
        trees.append(Candidate(plain, Settings(), tuning, SpaceStatistics()))
    assert trees[0].found < trees[1].found
    for count in trees[0].tree.levels:
        assert_array_equal(*(each.tree.partition(count).labels for each in trees))


def test_the_stride_is_widest_in_a_smooth_picture_and_1_under_white_noise():
    regions = parcels((512, 512), 3, 9, seed=0)
    white, correlated = gaussian_noise(regions, 1), correlated_noise(regions, 1, scale=0.8)
    pictures = white, correlated, gaussian_noise(regions, 0.1)
    assert [sample_patches([as_source(each)]).stride for each in pictures] == [1, 2, 3]


def test_a_result_does_not_keep_the_spaces_that_lost(bands):
    def kept():
        gc.collect()
        return sum(type(each) is Spaces for each in gc.get_objects())

    before, result = kept(), segment(bands)
    assert kept() == before
    assert result.with_classes(2).n_classes == 2


def test_many_clear_classes_are_all_found():
    truth = parcels((300, 300), 30, 90, seed=0)
    result = segment(10.0 * truth + np.random.default_rng(0).normal(0, 0.7, truth.shape))
    assert result.n_classes == 30
    assert (result.labels == truth + 1).mean() > 0.999


@pytest.mark.parametrize("turn", [np.flipud, np.fliplr, np.transpose, np.rot90])
def test_a_turned_image_has_the_same_classes(found, turn):
    turned = segment(turn(CAMERA))
    assert_array_equal(
        turned.model.predictor.cut.classifier.densities.means,
        found.model.predictor.cut.classifier.densities.means,
    )
    assert (turned.labels == turn(found.labels)).mean() > 0.98


def test_a_picture_in_colour_is_not_taken_for_a_volume(bands):
    with pytest.raises(InputError, match="channel_axis"):
        segment(np.dstack([bands] * 3))
    assert segment(np.dstack([bands] * 3), spacing=1).labels.shape == (64, 64, 3)


def test_hmrf_fcm_refits_the_classes_and_the_published_rule_keeps_its_own(noisy, bands):
    icm, fuzzy = (
        segment(noisy, 3, solver=name).model.predictor.cut for name in ("icm", "hmrf-fcm")
    )
    assert icm.classifier.densities.tail and fuzzy.classifier.densities.tail is None
    assert not np.allclose(icm.classifier.densities.means, fuzzy.classifier.densities.means)
    image = np.tile(bands, (2, 2))
    published, result = entropy_kl(HmrfFcm(image)), segment(image, rule="entropy-kl")
    assert (result.labels == published.labels).mean() > 0.999
    assert (result.model.summary()["beta"], result.model.summary()["fuzziness"]) == (1, 4)


@pytest.mark.parametrize("teacher", ["zones", "rule"])
def test_shading_that_is_on_holds_with_zones_and_with_the_published_rule(teacher):
    regions = random_regions((128, 128), 2, 8, seed=1) + 1
    noise = np.random.default_rng(0).normal(0, 8, regions.shape)
    image, zones = 40.0 * regions + noise + np.linspace(-50, 50, 128), np.zeros_like(regions)
    zones[:, 50:70] = regions[:, 50:70]
    options = {"zones": zones} if teacher == "zones" else {"rule": "entropy-kl"}
    assert (segment(image, shading="on", **options).labels == regions).mean() > 0.98

"""Saved models, training zones, and one model across a batch."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from entroseg import InputError, Settings, load_model, segment
from entroseg.fitting.fit import fit_model
from entroseg.source import as_source
from entroseg.synthesis.families import family_scene
from entroseg.synthesis.regions import random_regions


@pytest.fixture
def saved(bands, tmp_path):
    segment(bands).model.save(tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.fixture
def zones():
    marks = np.zeros((64, 64), int)
    marks[10:30, 4:14], marks[30:50, 27:37], marks[5:25, 50:60] = 30, 10, 20
    return marks


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("speckle", {}),
        ("shading", {}),
        ("correlated bands", {}),
        ("clipping", {"class_model": "histogram"}),
        ("white noise", {"solver": "anneal", "seed": 3}),
        ("white noise", {"rule": "entropy-kl"}),
    ],
    ids=str,
)
def test_a_saved_model_gives_the_same_result(family, settings, tmp_path):
    image = family_scene(family, 3, gap=3, seed=52, shape=(128, 128)).image
    axis = -1 if image.ndim == 3 else None
    result = segment(image, channel_axis=axis, **settings)
    result.model.save(tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    again = model.apply(image, channel_axis=axis)
    assert_array_equal(again.labels, result.labels)
    assert_array_equal(again.memberships, result.memberships)
    assert model.to_json() == result.model.to_json()


def test_an_image_that_lacks_a_class_keeps_the_other_labels(saved, bands, truth):
    outer = truth[0] != 2
    result = load_model(saved).apply(bands[:, outer])
    assert result.n_classes == 3
    assert set(result.labels.flat) == {1, 3}
    assert (result.labels == truth[:, outer]).mean() > 0.999


def test_another_band_count_is_refused(saved, bands):
    with pytest.raises(InputError, match="2 bands, but the model has 1"):
        load_model(saved).apply([bands, bands], channel_axis=0)


def test_shading_is_fitted_anew_on_each_image():
    def scene(seed, ramp):
        regions = random_regions((192, 192), 2, 8, seed)
        noise = np.random.default_rng(seed).normal(0, 10, regions.shape)
        return 100 + 40.0 * regions + noise + ramp, regions + 1

    ramp = np.linspace(-50, 50, 192)
    model = segment(scene(1, ramp)[0]).model
    image, truth = scene(2, -ramp[:, None])
    assert (model.apply(image).labels == truth).mean() > 0.98


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", "null", '{"version": 1', "\x00\xff", "[" * 10**5], ids=len
)
def test_a_file_that_is_no_model_is_refused_by_name(text, tmp_path):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(InputError, match=r"other\.json"):
        load_model(tmp_path / "other.json")


def test_a_missing_file_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"absent\.json"):
        load_model(tmp_path / "absent.json")


def test_a_newer_model_is_refused(saved):
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"version": 999}))
    with pytest.raises(InputError, match=r"model\.json.*999"):
        load_model(saved)


@pytest.mark.parametrize("damage", [float("nan"), "text", [], [[1.0, 2.0]] * 2], ids=str)
def test_a_damaged_number_is_refused_or_does_no_harm(saved, bands, damage):
    text, labels = saved.read_text(), load_model(saved).apply(bands).labels
    refused = 0
    for *parents, key in _places_of_numbers(json.loads(text)):
        record = holder = json.loads(text)
        for parent in parents:
            holder = holder[parent]
        holder[key] = damage
        saved.write_text(json.dumps(record))
        try:
            model = load_model(saved)
        except InputError as error:
            refused += 1
            assert "model.json" in str(error)
        else:
            assert_array_equal(model.apply(bands).labels, labels, str([*parents, key]))
    assert refused > 5


def _places_of_numbers(node, place=()):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from _places_of_numbers(node[key], (*place, key))
    elif type(node) in (int, float):
        yield place


def test_zones_train_the_classes(noisy, truth, zones):
    result = segment(noisy, zones=zones)
    assert result.model.zone_labels == (30, 10, 20)
    assert set(result.trace["label"]) == {10, 20, 30}
    assert (result.labels == np.array([0, 30, 10, 20])[truth]).mean() > 0.97


def test_zones_decide_the_classes_whatever_else_the_image_holds(bands, truth, zones):
    result = segment(bands, zones=np.where(zones == 20, 0, zones))
    assert (result.labels == np.where(truth == 1, 30, 10)).mean() > 0.99


def test_a_zone_of_one_pixel_is_named(bands, zones):
    zones[60, 60] = 77
    with pytest.raises(InputError, match="77"):
        segment(bands, zones=zones)


def test_a_zone_under_the_mask_is_named(bands, zones):
    result = segment(bands, zones=zones, mask=zones != 20)
    assert sorted(result.model.zone_labels) == [10, 30] and "zone 20" in result.warnings[-1]


def test_zones_that_do_not_fit_are_refused(bands, zones):
    with pytest.raises(InputError, match=r"\(63, 64\).*\(64, 64\)"):
        segment(bands, zones=zones[1:])
    with pytest.raises(InputError, match="2 classes"):
        segment(bands, 2, zones=zones)
    with pytest.raises(InputError, match=r"(?i)zone"):
        segment(bands, zones=0 * zones)


def test_one_model_gives_a_label_the_same_meaning_across_a_batch(bands, truth):
    parts = [truth[0] != missing for missing in (1, 2, 3)]
    model = fit_model([as_source(bands[:, part]) for part in parts], Settings())
    assert model.n_classes == 3
    for part in parts:
        assert (model.apply(bands[:, part]).labels == truth[:, part]).mean() > 0.995


def test_a_batch_of_unlike_images_is_refused(bands):
    with pytest.raises(InputError, match="bands"):
        fit_model([as_source(bands), as_source([bands, bands], channel_axis=0)], Settings())


@pytest.mark.parametrize("copied", [True, False])
def test_a_later_change_to_the_array_never_gives_wrong_memberships(copied, monkeypatch):
    if not copied:
        monkeypatch.setattr("entroseg.source._COPIED_BYTES", 0)
    steps = np.repeat([0.0, 4.0], 24)[:, None, None]
    image = (steps + np.random.default_rng(0).standard_normal((48, 96, 3)))[:, ::2]
    result = segment(image, 2, channel_axis=-1)
    expected = result.with_classes(2).memberships
    image[40, 7, 2] = -50
    if copied:
        assert np.array_equal(result.memberships, expected)
        return
    for use in ("memberships", "trace", "classes"):
        with pytest.raises(InputError, match="changed after it was segmented"):
            getattr(result, use)

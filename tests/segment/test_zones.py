"""Classes learnt from strokes, and strokes that correct a model."""

import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from entroseg import InputError, Settings, load_model, segment
from entroseg.fitting.fit import fit_model
from entroseg.prediction.labelling import Labelling
from entroseg.source import as_source, whole
from entroseg.synthesis.regions import random_regions


def noise(shape, deviation=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, deviation, shape)


def strokes(truth):
    """Two rows in every 24, away from the borders."""
    rows = np.indices(truth.shape)[-2] % 24 // 2 == 5
    return truth * rows * (ndimage.minimum_filter(truth, 5) == ndimage.maximum_filter(truth, 5))


def woven(shape, seed=0):
    """Two halves with one histogram, whose grain runs down in one and across in the other."""
    truth = np.broadcast_to(1 + (np.arange(shape[-1]) >= shape[-1] // 2), shape)
    down, across = (ndimage.uniform_filter1d(noise(shape, 1, seed), 5, axis) for axis in (-2, -1))
    return np.where(truth == 1, down, across), truth


def test_strokes_teach_a_texture_unless_it_is_off():
    (image, truth), other = woven((96, 128)), woven((96, 128), seed=1)[0]
    taught, blind = (segment(image, zones=strokes(truth), texture=t).model for t in ("auto", "off"))
    assert (taught.apply(other).labels == truth).mean() > 0.9
    assert (blind.apply(other).labels == truth).mean() < 0.8


def test_a_volume_learns_oriented_textures_on_request():
    image, truth = woven((16, 48, 64))
    result = segment(image, zones=strokes(truth), texture="on")
    assert (result.labels == truth).mean() > 0.95
    with pytest.raises(InputError, match="volume"):
        result.model.apply(image[0])


def test_a_model_of_pictures_labels_a_volume_slice_by_slice():
    image, truth = woven((3, 96, 128))
    model = segment(image[0], zones=strokes(truth[0]), beta=0).model
    others = image[1:]  # The painted slice has the votes of its strokes too.
    slices = [model.apply(each, adapt="off").labels for each in others]
    assert_array_equal(model.apply(others, adapt="off").labels, slices)


def test_a_class_may_be_both_darker_and_brighter_than_another():
    levels = random_regions((128, 128), 3, 10, seed=2)
    truth = np.array([7, 4, 7])[levels]
    result = segment(30.0 * levels + noise(levels.shape, 8), zones=strokes(truth))
    assert (result.labels == truth).mean() > 0.99


def test_uneven_light_is_taken_out_where_the_strokes_show_it():
    truth = random_regions((128, 128), 3, 8, seed=1) + 1
    image = 30.0 * truth + noise(truth.shape, 8)
    assert segment(image, zones=strokes(truth)).model.summary()["shading"] is None
    lit = segment(image + np.linspace(-50, 50, 128), zones=strokes(truth))
    assert lit.model.summary()["shading"] == "broad" and (lit.labels == truth).mean() > 0.98


def test_hot_pixels_under_the_strokes_do_no_harm(bands, truth):
    hot = np.random.default_rng(2).random(truth.shape) < 0.02
    labels = segment(np.where(hot, 1e6, bands - 120), zones=strokes(truth)).labels
    assert (labels == truth)[~hot].mean() > 0.995


def test_the_area_of_polygons_says_more_of_abundance_than_the_length_of_strokes():
    image, odds = np.random.default_rng(0).normal(size=(96, 96)), []
    for rows in (slice(8, 24), slice(8, 72, 4)):
        zones = np.zeros(image.shape, np.uint8)
        zones[rows, :80], zones[rows, 88:] = 1, 2
        odds.append(np.ptp(segment(image, zones=zones).model.predictor.pixel_classifier.prior))
    assert odds[0] > odds[1] + 0.3


def test_a_class_with_little_paint_is_still_found(bands, truth):
    zones = np.where(truth < 3, truth, 0)
    zones[30:33, 52:55] = 3
    assert (segment(bands, zones=zones).labels == truth).mean() > 0.99


@pytest.mark.parametrize("solver", ["mean-field", "anneal", "icm", "relaxation", "hmrf-fcm"])
def test_painted_pixels_keep_their_label(bands, truth, solver):
    zones = strokes(truth) * 10
    zones[2, 3], zones[20, 60] = 30, 10
    result, painted = segment(bands, zones=zones, solver=solver, beta=5), zones > 0
    assert_array_equal(result.labels[painted], zones[painted])
    assert result.memberships[2, 2, 3] > 0.99
    assert result.model.apply(bands).labels[2, 3] == 10


@pytest.mark.parametrize(
    ("shape", "texture", "window"),
    [
        ((250, 260), "auto", np.s_[117:133, 121:139]),
        ((80, 20, 84), "auto", np.s_[38:43, 0:20, 41:46]),
        ((100, 20, 104), "on", np.s_[49:53, 0:20, 50:55]),
    ],
    ids=str,
)
def test_a_tile_has_the_costs_of_the_whole_image(shape, texture, window):
    image, truth = woven(shape)
    source = as_source(image, mask=noise(shape, seed=3) > -2)
    part = np.s_[:32, :32]
    taught = [as_source(each[part]) for each in (image, strokes(truth))]
    model = fit_model(taught[:1], Settings(texture=texture), taught[1:])
    tile, everything = map(Labelling(model, source, None).costs, (window, whole(shape)))
    assert_allclose(tile.values, everything.values[:, *tile.tile.window], atol=2e-5)


def test_tiles_and_threads_change_nothing(set_threads):
    image, truth = woven((96, 600))
    results = []
    for threads, size in ((1, 1000), (4, 100)):
        set_threads(threads)
        results.append(segment(image, zones=strokes(truth), tile_size=size))
    assert_array_equal(
        *(result.model.predictor.pixel_classifier.regressions[0].weights for result in results)
    )
    assert_array_equal(*(result.labels for result in results))


def test_a_batch_pools_its_strokes(bands, truth):
    zones = [
        as_source(strokes(truth) * (truth < 3)),
        None,
        as_source(strokes(truth) * (truth == 3)),
    ]
    model = fit_model([as_source(bands)] * 3, Settings(), zones)
    assert (model.apply(bands).labels == truth).mean() > 0.995


@pytest.fixture
def mistaken():
    """A model of three stripes; an image with two spots that it takes for the second; a stroke."""
    truth = np.tile(np.repeat([1, 2, 3], 32), (96, 1))
    image = 60.0 * truth + noise(truth.shape, 4)
    spots, stroke = np.zeros(truth.shape, bool), np.zeros(truth.shape, int)
    spots[10:30, 6:26] = spots[60:80, 6:26] = stroke[18:21, 9:23] = 1
    return image, truth, np.where(spots, image + 40, image), spots, stroke


@pytest.mark.parametrize("taught", [False, True])
@pytest.mark.parametrize("number", [1, 9])
def test_a_stroke_corrects_its_like_and_nothing_else(mistaken, taught, number, tmp_path):
    image, truth, spotted, spots, stroke = mistaken
    first = segment(image, zones=strokes(truth)) if taught else segment(image, 3, shading="off")
    model = first.with_legend({1: "water"}).model
    assert (model.apply(spotted).labels[spots] == 2).mean() > 0.9
    result = model.apply(spotted, zones=number * stroke)
    assert (result.labels[spots] == number).mean() > 0.95
    assert (result.labels == truth)[~spots].mean() > 0.995
    assert result.classes["name"][0] == "water"
    assert_allclose(result.memberships.sum(axis=0), 1, atol=1e-5)
    result.model.save(tmp_path / "model.json")
    again = load_model(tmp_path / "model.json")
    assert_array_equal(again.apply(spotted).labels, result.labels)
    assert (again.apply(image).labels == first.labels).mean() > 0.995


def test_one_stroke_parts_a_class_whose_two_halves_differ_plainly():
    truth = np.tile(np.repeat([1, 3, 2], 64), (192, 1))
    image = np.random.default_rng(0).normal(np.take([0, 60, 180, 120], truth), 10)
    model, zones = segment(image, zones=np.minimum(truth, 2)).model, np.zeros_like(truth)
    zones[5:60, 92:100] = 3
    as_in_0_2 = replace(model, predictor=replace(model.predictor, examples=None))
    assert (as_in_0_2.apply(image, zones=zones).labels == truth).mean() > 0.99


def test_strokes_that_agree_with_a_model_change_nothing(bands, truth):
    first = segment(bands)
    result = first.model.apply(bands, zones=strokes(truth))
    assert not result.model.summary()["corrections"]
    assert_array_equal(result.labels, first.labels)


def test_paint_that_overlaps_another_class_does_not_take_it_over():
    """A fifth of the second class looks like the first, and no stroke can change that."""
    truth = np.tile(np.repeat([1, 2], 64), (128, 1))
    alike = np.kron(np.random.default_rng(4).random((16, 16)) < 0.2, np.ones((8, 8), bool))
    image = 40.0 * ((truth == 2) & ~alike) + noise(truth.shape, 4)
    labels = segment(image, 2).model.apply(image, zones=strokes(truth)).labels
    assert (labels[truth == 1] == 1).mean() > 0.9


def test_a_small_fix_counts_among_much_paint_that_is_right(mistaken):
    image, truth, spotted, spots, stroke = mistaken
    zones = np.where(spots, stroke, truth)
    assert (
        segment(image, 3, shading="off").model.apply(spotted, zones=zones).labels[spots] == 1
    ).mean() > 0.9


def test_strokes_over_every_class_renumber_a_model(bands, truth):
    meant = np.array([0, 3, 1, 2])[truth]
    assert (segment(bands).model.apply(bands, zones=strokes(meant)).labels == meant).mean() > 0.99


def test_a_correction_reaches_every_class_of_a_merge(mistaken):
    image, _, spotted, spots, stroke = mistaken
    model = segment(image, 3, shading="off").merge(1, 2).model
    labels = model.apply(spotted, zones=3 * stroke).labels
    assert (labels[spots] == 3).mean() > 0.95 and (labels[:, 32:64] == 1).mean() > 0.99


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("predictor.evidence.prior", [0.0]),
        ("predictor.evidence.regressions.0.weights", [[1.0]]),
        ("predictor.evidence.appearances.owners", [0, 99, 1]),
        ("predictor.evidence.context.volume", True),
        ("predictor.corrections.0.moves", [[7, 0]]),
        ("predictor.corrections.0.classes", [0, 1, 2, 3]),
        ("predictor.corrections.0.features.bands", [4]),
        ("predictor.evidence.context.kinds", ["blurs", "other"]),
        ("predictor.type", "corrected"),
        ("predictor.examples.codes", "AAAA"),
        ("predictor.examples.labels", [0, 1]),
        ("predictor.corrections.0.examples.images", []),
        ("reference.support.radii", [1.0]),
        ("reference.images.0.exposure.gain", [1.0, 1.0]),
        ("predictor.n_classes", 1),
        ("profile.lows", [0.0, 1.0]),
        ("zone_labels", [1, 1, 2]),
    ],
    ids=str,
)
def test_a_damaged_classifier_is_refused(mistaken, place, value, tmp_path):
    image, truth, spotted, _, stroke = mistaken
    is_searched = "corrections" in place or "n_classes" in place
    first = (
        segment(image, 3, shading="off") if is_searched else segment(image, zones=strokes(truth))
    )
    model = first.model.apply(spotted, zones=stroke).model
    record = holder = json.loads(model.to_json())
    *parents, key = place.split(".")
    for parent in parents:
        holder = holder[int(parent) if parent.isdecimal() else parent]
    holder[key] = value
    (tmp_path / "model.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match=r"model\.json"):
        load_model(tmp_path / "model.json")

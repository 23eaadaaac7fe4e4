"""A model refuses an image in other units, and takes the ordinary variation of a batch."""

from dataclasses import replace

import numpy as np
import pytest

from entroseg import InputError, Settings, segment
from entroseg.fitting.fit import fit_model
from entroseg.prediction.training_range import band_order
from entroseg.source import as_source


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda image: image * 257, "times as wide"),
        (lambda image: image / 255, "times as narrow"),
        (lambda image: image + 1000, "offset"),
    ],
)
@pytest.mark.parametrize("darkest", [0, 60])
def test_other_units_are_adapted_to_or_else_refused_with_their_cause(bands, change, cause, darkest):
    image = np.maximum(bands - 60 + darkest, 0)
    model = segment(image, 3).model
    with pytest.raises(InputError, match=f"fits none.*{cause}"):
        replace(model, reference=None).apply(change(image))
    assert (model.apply(change(image)).labels == model.apply(image).labels).all()


@pytest.mark.parametrize(("contrast", "looks"), [(5.0, 4), (1.5, 30)])
def test_decibels_and_linear_values_are_told_apart(truth, contrast, looks):
    speckle = np.random.default_rng(0).gamma(looks, 1 / looks, truth.shape)
    linear = 0.02 * contrast ** (truth - 1.0) * speckle
    decibels = 10 * np.log10(linear)
    with pytest.raises(InputError, match="fitted on decibels"):
        segment(decibels, 3).model.apply(linear)
    with pytest.raises(InputError, match="image in decibels"):
        segment(linear, 3).model.apply(decibels)


def test_ordinary_variation_and_a_tile_of_one_class_pass(bands, truth):
    model = segment(bands).model
    for image in (0.6 * bands, 1.5 * bands, bands + 40, 0 * bands, np.full((9, 9), 255)):
        assert model.apply(image).mask.all()
    for label in (1, 2, 3):
        assert (model.apply(bands[:, truth[0] == label]).labels == label).mean() > 0.99
    assert (model.apply(60.0 * truth).labels == truth).all()


def test_every_image_of_a_shared_fit_passes(bands):
    batch = [bands, bands / 1000, bands + 5000]
    model = fit_model([as_source(image) for image in batch], Settings())
    assert all(model.apply(image).mask.all() for image in batch)


def test_bands_are_matched_whatever_their_case_padding_and_dates():
    assert band_order(["B04", "B8", "B11"], ["b11", "B4", "B08"]) == [2, 0, 1]
    assert band_order(["ndvi_2020-05-01"], ["NDVI 2021-06-03"]) == [0]
    assert band_order(["2020", "2021"], ["2021", "2020"]) == [1, 0]
    assert band_order(["VV", "VH"], ["HH", "HV"]) is None
    assert band_order(["B1", "B2"], ["B10", "B2"]) is None

"""What an image's units, type, bands, mask and shape must not change."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from entroseg import InputError, segment, spatial_entropy


def test_three_bands_are_found_in_order(bands, truth):
    result = segment(bands)
    assert result.n_classes == 3
    assert result.labels.dtype == np.uint8
    assert (result.labels == truth).mean() > 0.999
    assert result.mask.all() and result.converged and not result.warnings


def test_a_masked_frame_gives_the_labels_and_entropies_of_the_image_alone(bands):
    framed, mask = np.pad(bands, 96), np.pad(np.ones(bands.shape, bool), 96)
    alone, inside = segment(bands), segment(framed, mask=mask)
    assert_array_equal(inside.labels, np.pad(alone.labels, 96))
    assert_array_equal(inside.mask, mask)
    assert_frame_equal(
        spatial_entropy(framed, inside.labels, mask=mask), spatial_entropy(bands, alone.labels)
    )


def test_an_unmasked_frame_is_one_flat_class(bands, truth):
    result = segment(np.pad(bands, 96), fill="off")
    frame = np.pad(np.zeros(bands.shape, bool), 96, constant_values=True)
    assert_array_equal(result.labels == 1, frame)
    assert (result.labels[~frame] == truth.ravel() + 1).mean() > 0.99
    assert np.isfinite(result.memberships).all()
    assert np.isfinite(result.trace.to_numpy(float)).all()


def test_pixels_that_are_not_finite_are_nodata(truth):
    random = np.random.default_rng(2)
    image = 60.0 * truth[..., None] + random.normal(0, 10, (*truth.shape, 3))
    image[random.random(truth.shape) < 0.01] = np.nan
    image[5, 7] = np.inf
    finite = np.isfinite(image).all(axis=-1)
    result = segment(image, channel_axis=-1)
    assert result.n_classes == 3
    assert_array_equal(result.mask, finite)
    assert (result.labels == truth * finite).mean() > 0.999
    assert not result.memberships[:, ~finite].any()


@pytest.mark.parametrize("filling", [1e9, np.nan])
def test_what_lies_under_the_mask_changes_nothing(noisy, filling):
    mask = np.random.default_rng(3).random(noisy.shape) > 0.05
    mask[20:40, 10:30] = False
    first, second = (segment(np.where(mask, noisy, value), mask=mask) for value in (0, filling))
    assert_array_equal(first.labels, second.labels)
    assert_array_equal(first.memberships, second.memberships)
    assert_frame_equal(first.trace, second.trace)


def test_a_masked_array_is_its_own_mask(noisy):
    hidden = np.zeros(noisy.shape, bool)
    hidden[:9] = True
    result = segment(np.ma.masked_array(noisy, hidden))
    assert_array_equal(result.labels, segment(noisy, mask=~hidden).labels)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i4", "u8", "f2", "f4", ">u2", ">f8"])
def test_the_number_type_changes_nothing(noisy, dtype):
    image = noisy.clip(0, 255)
    assert_array_equal(segment(image.astype(dtype)).labels, segment(image).labels)


@pytest.mark.parametrize(
    ("factor", "offset"), [(1e-12, 0), (1 / 255, 0), (257, 0), (1e20, 0), (1, -1000), (1, 1e9)]
)
def test_units_change_nothing(noisy, factor, offset):
    assert_array_equal(segment(noisy * factor + offset).labels, segment(noisy).labels)


def test_each_band_may_have_its_own_units(noisy, truth):
    second = -50.0 * (truth == 2) + np.random.default_rng(4).normal(0, 35, truth.shape)
    plain = segment([noisy, second], channel_axis=0)
    scaled = segment([noisy * 1e-4, second * 1e5 + 7], channel_axis=0)
    assert plain.n_classes == 3
    assert_array_equal(scaled.labels, plain.labels)


def test_constant_and_repeated_bands_change_nothing(noisy):
    labels = segment(noisy).labels
    flat = np.full(noisy.shape, 7.0)
    for image in ([noisy, flat], [noisy, noisy], [noisy, 3 * noisy + 1, flat, noisy]):
        assert_array_equal(segment(image, channel_axis=0).labels, labels)


def test_the_bands_may_lie_on_any_axis(noisy, bands):
    image = np.stack([noisy, bands])
    labels = segment(image, channel_axis=0).labels
    for axis in (1, 2, -1):
        assert_array_equal(segment(np.moveaxis(image, 0, axis), channel_axis=axis).labels, labels)


@pytest.mark.parametrize("value", [0, 255, 65535, -1e9])
def test_isolated_outliers_do_not_change_the_count(bands, truth, value):
    struck = np.random.default_rng(5).random(bands.shape) < 0.003
    result = segment(np.where(struck, value, bands))
    assert result.n_classes == 3
    assert (result.labels == truth)[~struck].mean() > 0.995


def test_complex_pixels_are_intensities(bands):
    phase = np.exp(2j * np.pi * np.random.default_rng(6).random(bands.shape))
    assert_array_equal(segment(np.sqrt(bands) * phase).labels, segment(bands).labels)


@pytest.mark.parametrize("values", [(False, True), (0, 255), (-0.5, 1e6)])
def test_two_values_are_two_classes(truth, values):
    result = segment(np.where(truth == 2, values[1], values[0]))
    assert_array_equal(result.labels, 1 + (truth == 2))


@pytest.mark.parametrize("shape", [(64, 64), (1, 1), (4, 9, 9)])
def test_a_constant_image_is_one_class(shape):
    result = segment(np.full(shape, 5.0))
    assert result.n_classes == 1
    assert (result.labels == 1).all()
    assert_allclose(result.memberships, 1)


@pytest.mark.parametrize("shape", [(1, 400), (400, 1), (2, 3), (1, 1, 50), (5, 1, 7)])
def test_thin_and_tiny_images_get_labels(shape):
    result = segment(np.random.default_rng(7).normal(size=shape))
    assert result.labels.shape == shape
    assert result.mask.all() and result.labels.max() <= result.n_classes
    assert_allclose(result.memberships.sum(axis=0), 1, atol=1e-4)


def test_an_image_is_a_volume_of_one_slice(noisy):
    assert_array_equal(segment(noisy[None]).labels[0], segment(noisy).labels)


def test_thick_slices_are_not_smoothed_into_each_other():
    random = np.random.default_rng(8)
    blocks = random.integers(1, 3, (12, 3, 3))
    truth = blocks.repeat(16, axis=1).repeat(16, axis=2)
    volume = truth + random.normal(0, 0.8, truth.shape)
    right, wrong = (segment(volume, 2, spacing=steps) for steps in [(8, 1, 1), (1, 8, 8)])
    assert (right.labels == truth).mean() > 0.96
    assert (right.labels == truth).mean() > (wrong.labels == truth).mean() + 0.01
    assert_array_equal(segment(volume, 2, spacing=(4, 0.5, 0.5)).labels, right.labels)


def test_the_input_is_neither_changed_nor_kept(noisy):
    image = noisy.copy()
    result = segment(image)
    assert_array_equal(image, noisy)
    image[:] = 0
    assert_array_equal(result.memberships, segment(noisy).memberships)


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.zeros(9), {}, "2 or 3 spatial axes"),
        (np.zeros((0, 9)), {}, "empty"),
        (np.full((9, 9), "a"), {}, "numbers"),
        (np.eye(9), {"channel_axis": 2}, "no axis 2"),
        (np.eye(9), {"mask": np.ones((9, 8))}, r"\(9, 8\).*\(9, 9\)"),
        (np.eye(9), {"mask": np.zeros((9, 9))}, "(?i)no pixel|masked"),
        (np.full((9, 9), np.nan), {}, "(?i)no pixel|finite"),
        (np.eye(9), {"spacing": (1, 0)}, "spacing"),
        (np.eye(9), {"classes": 0}, "classes"),
        (np.eye(9), {"solver": "magic"}, "solver.*mean-field"),
        (np.eye(9), {"beta": -1}, "beta"),
        (np.zeros((8, 16, 16)), {"classes": 3}, "(?i)constant|one value|same value"),
    ],
)
def test_mistakes_are_named(image, options, cause):
    with pytest.raises(InputError, match=cause):
        segment(image, **options)

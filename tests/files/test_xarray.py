import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import entroseg
from entroseg import InputError
from entroseg.source import as_source, whole


@pytest.fixture
def scene(stripes):
    """Six bands, as rioxarray opens them."""
    noise = np.random.default_rng(0).normal(0, 10, (6, 64, 64))
    coords = {
        "band": np.arange(1, 7),
        "y": 5000 - 10.0 * np.arange(64),
        "x": 10.0 * np.arange(64),
        "spatial_ref": xr.DataArray(0, attrs={"crs_wkt": "a CRS"}),
    }
    return xr.DataArray((60 * stripes[1] + noise).astype("i2"), coords, ("band", "y", "x"))


def read(image, **options):
    source = as_source(image, **options)
    return source.read(whole(source.shape))


def test_bands_are_found_by_name_and_labels_come_back_with_coordinates(scene):
    scene[:, :5] = -9999
    scene.attrs["_FillValue"] = -9999
    plain = entroseg.segment(
        scene.values, 3, channel_axis=0, mask=(scene != -9999).all("band").values
    )
    result = entroseg.segment(scene, 3)
    labels = result.to_xarray()
    assert_array_equal(labels, plain.labels)
    assert labels.dims == ("y", "x") and not labels[:5].any() and labels.attrs["_FillValue"] == 0
    xr.testing.assert_identical(labels.x, scene.x)
    assert labels.spatial_ref.attrs["crs_wkt"] == "a CRS"
    assert_allclose(result.to_xarray("memberships").sum("label")[5:], 1, atol=1e-5)
    turned = result.model.apply(scene.transpose("x", "band", "y")).to_xarray()
    assert turned.dims == ("x", "y") and (turned == labels).mean() > 0.999
    with pytest.raises(InputError, match="no coordinates"):
        plain.to_xarray()


def test_a_mask_zones_and_labels_are_placed_by_their_coordinates(scene, stripes):
    truth = scene[0].drop_vars("band").copy(data=stripes[1])
    inside = (truth.y > 4500) & (truth.x < 600)
    shuffled = inside.transpose("x", "y").sortby("y")
    assert_array_equal(read(scene, mask=shuffled)[1], inside)
    assert_array_equal(read(scene, mask=shuffled.where(shuffled))[1], inside)
    zones = truth.where(truth.y > 4900).T
    assert (entroseg.segment(scene, zones=zones).labels == stripes[1]).mean() > 0.99
    expected = entroseg.spatial_entropy(scene[0].values, stripes[1])
    assert entroseg.spatial_entropy(scene[0], truth.T[::-1]).equals(expected)
    with pytest.raises(InputError, match="`mask` lacks some of the image's `x`"):
        as_source(scene, mask=inside.assign_coords(x=inside.x + 5))


@pytest.mark.parametrize("name", ["time", "member"])
def test_another_dimension_is_never_taken_for_depth(scene, name):
    series = scene.rename(band=name)
    with pytest.raises(InputError, match=f"6 values of `{name}`"):
        as_source(series)
    assert as_source(series, channel_axis=name).n_bands == 6
    assert as_source(series[:1]).shape == (64, 64)
    assert as_source(series.rename({name: "z"})).shape == (6, 64, 64)


def test_coordinates_give_the_spacing(scene):
    volume = scene.rename(band="z").assign_coords(z=25.0 * np.arange(6))
    assert as_source(volume).spacing == (25, 10, 10)
    assert as_source(volume, spacing=1).spacing == (1, 1, 1)
    assert as_source(volume.assign_coords(z=[0, 1, 2, 4, 8, 16])).spacing is None
    degrees = np.linspace(-0.5, 0.5, 64)
    down, across = as_source(
        scene.rename(y="lat", x="lon").assign_coords(lat=60 + degrees, lon=degrees)
    ).spacing
    assert across / down == pytest.approx(0.5)


def test_a_datasets_variables_are_bands_in_their_own_units(scene):
    red, infrared = (scene[band].drop_vars("band") for band in (0, 1))
    infrared[0] = 0
    infrared.attrs = {"nodata": 0, "scale_factor": 0.5}
    pixels, counted = read(xr.Dataset({"red": red, "nir": infrared, "crs": 0}))
    assert_array_equal(counted, infrared != 0)
    assert_array_equal(pixels[:, 1:], [red[1:], infrared[1:] / 2])

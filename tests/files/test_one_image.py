"""A scene means the same as GeoTIFF, NetCDF, Zarr and xarray, and labels lie where it does."""

import pickle
from pathlib import Path

import highdicom
import numpy as np
import pydicom
import pyproj
import pytest
import rasterio
import tifffile
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine

import entroseg
from entroseg import InputError, read_image
from entroseg.io.read import read_labels

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NAMES = ["red", "nir", "1610 nm"]
GRIDS = [
    (32631, Affine(10, 0, 500_000, 0, -10, 5_700_000)),
    (4326, Affine(0.25, 0, 170, 0, -0.25, -10)),
    (3035, Affine(100, 0, 4_000_000, 0, -100, 3_000_000)),
]
PLANE = np.arange(20 * 30, dtype="i2").reshape(20, 30)


def on_grid(values, crs=32631, transform=GRIDS[0][1], **attributes):
    rows, columns = (np.arange(length) + 0.5 for length in values.shape[-2:])
    coords = {
        "y": transform.f + transform.e * rows,
        "x": transform.c + transform.a * columns,
        "crs": xr.DataArray(np.int32(0), attrs=pyproj.CRS(crs).to_cf()),
    }
    dims = ("band", "y", "x")[-values.ndim :]
    return xr.DataArray(values, coords, dims, "v", {"grid_mapping": "crs"} | attributes)


def saved_map(folder):
    with rasterio.open(Path(folder, "labels.tif")) as file:
        return file.read(1), file.crs.to_epsg(), file.transform


@pytest.mark.parametrize("seed", range(6))
def test_one_scene_in_four_forms_gives_one_map_in_one_place(command, write, seed):
    random, (crs, transform) = np.random.default_rng(seed), GRIDS[seed % 3]
    truth = np.kron(random.permutation(12).reshape(3, 4) % 3, np.ones((12, 11), int))
    means = np.array([[300, 900, 600], [600, 300, 900], [900, 600, 300]])
    bands = (np.moveaxis(means[truth], -1, 0) + random.normal(0, 90, (3, 36, 44))).astype("i2")
    bands[:, :4, :9] = -999

    def describe(file):
        file.descriptions, file.scales, file.offsets = NAMES, [0.01] * 3, [-1] * 3

    write.geotiff("a.tif", bands, crs=crs, transform=transform, nodata=-999, edit=describe)
    command("segment a.tif -o first --classes 3")
    expected, model = saved_map("first"), entroseg.load_model("first/model.json")
    assert len(np.unique(expected[0])) == 4 and expected[1:] == (crs, transform)

    packing = {"_FillValue": np.int16(-999), "scale_factor": 0.01, "add_offset": -1.0}
    scene = on_grid(bands, crs, transform, **packing).assign_coords(band=np.array(NAMES, object))

    def shuffled():
        steps = {axis: slice(None, None, random.choice([1, -1])) for axis in "yx"}
        return scene.isel(band=random.permutation(3), **steps).transpose(
            *random.permutation(scene.dims)
        )

    shuffled().to_netcdf("a.nc", format=("NETCDF4", "NETCDF3_CLASSIC")[seed % 2])
    cube = shuffled()
    xr.Dataset({b: cube.sel(band=b, drop=True) for b in cube.band.values}).to_netcdf("variables.nc")
    shuffled().to_zarr("a.zarr", zarr_format=2 + seed % 2)
    for name in ("a.nc", "a.zarr"):
        command(f"segment {name} -o {name}.out --model first/model.json")
        command(f"segment {name} -o {name}.fit --classes 3 --bands red,nir,1610_nm")
    arrays = {"array": shuffled(), "dataset": xr.load_dataset("variables.nc")}
    for name, array in arrays.items():
        result = model.apply(array)
        result.save(name)
        assert_array_equal(result.to_xarray().reindex_like(scene).transpose("y", "x"), expected[0])
    for folder in ("a.nc.out", "a.nc.fit", "a.zarr.out", "a.zarr.fit", *arrays):
        labels, *place = saved_map(folder)
        assert_array_equal(labels, expected[0])
        assert tuple(place) == expected[1:]


def test_an_xarray_keeps_its_own_order_for_plain_masks_zones_and_results(stripes):
    image, labels = stripes[0][:40], stripes[1][:40]
    turned = on_grid(image).T[::-1]
    mask, zones = np.ones((64, 40), bool), labels.T[::-1] * (np.arange(40) < 9)
    mask[:, 30:] = False
    result = entroseg.segment(turned, mask=mask, zones=zones)
    assert_array_equal(result.labels, labels.T[::-1] * mask)
    assert_array_equal(result.memberships.sum(axis=0) > 0.5, mask)
    assert result.classes["area_m2"].sum() == 100 * mask.sum()
    assert_array_equal(
        pickle.loads(pickle.dumps(result)).with_min_size("1ha").labels, result.labels
    )


def test_memberships_on_coordinates_have_the_labels_of_the_map(stripes):
    result = entroseg.segment(
        on_grid(stripes[0]), zones=stripes[1] * 7 * (np.arange(64) < 5)[:, None]
    )
    assert_array_equal(result.to_xarray("memberships").idxmax("label"), stripes[1] * 7)


def test_rioxarrays_names_and_scales_follow_the_bands_that_are_selected(stripes):
    attributes = {"long_name": ("a", "b", "c"), "scales": (1.0, 2.0, 4.0), "scale_factor": 1.0}
    scene = on_grid(np.stack([stripes[0]] * 3), **attributes).assign_coords(band=[1, 2, 3])
    darkest = entroseg.segment(scene.sel(band=[3, 1]), 3).classes.iloc[0]
    assert_allclose([darkest["mean_c"], darkest["mean_a"]], [240, 60], rtol=0.02)


def test_kilometres_and_scanning_angles_become_the_unit_of_the_crs(tmp_path):
    scene = on_grid(PLANE)
    in_km = {axis: (axis, scene[axis].values / 1000, {"units": "km"}) for axis in "xy"}
    scene.assign_coords(in_km).to_netcdf(tmp_path / "km.nc")
    assert read_image(tmp_path / "km.nc").geometry.transform.almost_equals(GRIDS[0][1])
    scene = on_grid(PLANE, "+proj=geos +h=36000000 +sweep=x", Affine(1e-4, 0, 0, 0, -1e-4, 0))
    scene.x.attrs["units"] = scene.y.attrs["units"] = "rad"
    scene.to_netcdf(tmp_path / "geos.nc")
    assert read_image(tmp_path / "geos.nc").geometry.transform.a == pytest.approx(3600)


def test_a_stated_transform_yields_to_coordinates_and_serves_a_rotated_grid(tmp_path):
    scene = on_grid(PLANE)
    scene.crs.attrs["GeoTransform"] = "500000 10 0 5700000 0 -10"
    scene[5:, 2:].to_netcdf(tmp_path / "cut.nc")
    assert read_image(tmp_path / "cut.nc").geometry.transform @ (0, 0) == (500_020, 5_699_950)
    scene.crs.attrs["GeoTransform"] = "500000 8 6 5700000 6 -8"
    scene.drop_vars(["x", "y"]).to_netcdf(tmp_path / "rotated.nc")
    assert read_image(tmp_path / "rotated.nc").geometry.transform.b == 6


def test_labels_claim_no_place_where_the_coordinates_are_uneven(command, stripes):
    on_grid(stripes[0]).assign_coords(x=np.arange(64.0) ** 2).to_netcdf("a.nc")
    assert "no place on a map" in command("segment a.nc -o out --classes 3").output
    assert read_labels("out/labels.tif").geometry.crs is None


def test_every_way_to_declare_a_missing_value_masks(tmp_path):
    flags = {"_FillValue": np.int16(0), "missing_value": np.int16(7), "valid_max": np.int16(590)}
    on_grid(PLANE, scale_factor=0.5, **flags).to_netcdf(tmp_path / "a.nc", encoding={})
    image = read_image(tmp_path / "a.nc", nodata=9)  # As it is stored, and as it is scaled.
    assert PLANE[~image.mask].tolist() == [0, 7, 9, 18, *range(591, 600)]
    signed = on_grid(np.full((20, 30), -56, "i1"), _Unsigned="true")
    signed.to_netcdf(tmp_path / "b.nc", format="NETCDF3_CLASSIC")
    assert (read_image(tmp_path / "b.nc").pixels == 200).all()


def test_a_group_inherits_coordinates_and_the_file_is_not_held_open(tmp_path):
    scene, path = on_grid(PLANE), tmp_path / "a.nc"
    for _ in range(2):
        scene.coords.to_dataset().to_netcdf(path)
        xr.Dataset({"v": scene.variable}).to_netcdf(path, "a", group="inner")
        result = entroseg.segment(path, 2)
        assert read_image(path).geometry.transform == GRIDS[0][1]
    assert result.labels.shape == PLANE.shape


def moved(path, translation):
    group = zarr.open_group(path)
    ome = group.attrs["ome"]
    for level in ome["multiscales"][0]["datasets"]:
        level["coordinateTransformations"].append(
            {"type": "translation", "translation": translation}
        )
    group.attrs["ome"] = ome
    return path


def test_ome_zarr_keeps_its_place_on_every_path(command, write, stripes):
    moved(write.ome_zarr(Path("a.zarr"), np.stack([stripes[0]] * 2), "tyx"), [0, 30, 70])
    command("segment a.zarr -o command --frame 2 --classes 3")
    command("segment a.zarr -o scaled --frame 2 --classes 3 --spacing 2 --unit um")
    entroseg.segment(read_image("a.zarr", frame=2), 3).save("library")
    for folder, place in (("command", [30, 70]), ("library", [30, 70]), ("scaled", [120, 280])):
        levels = read_labels(f"{folder}/labels.ome.zarr").geometry.pyramid
        assert levels.translations.tolist() == [[1, *place]] * 2

    inside = (stripes[1] > 1).astype("u1")
    write.ome_zarr(Path("unplaced.zarr"), inside, "yx")
    moved(write.ome_zarr(Path("elsewhere.zarr"), inside, "yx"), [900, 900])
    command("segment a.zarr -o out --frame 1 --mask unplaced.zarr")
    assert_array_equal(read_labels("out/labels.ome.zarr").mask, inside)
    assert (
        "not on the grid"
        in command("segment a.zarr -o out --frame 1 --mask elsewhere.zarr", 1).output
    )


def test_zones_painted_on_one_channel_keep_their_numbers(command, write, stripes):
    write.ome_zarr(Path("a.zarr"), np.stack([stripes[0], stripes[0].T, stripes[0]]), "cyx")
    zones = np.zeros((3, 64, 64), "u1")
    zones[1, ::9] = stripes[1][::9]
    write.ome_zarr(Path("z.zarr"), zones, "cyx")
    assert sorted(entroseg.segment("a.zarr", zones="z.zarr").model.zone_labels) == [1, 2, 3]


def test_a_dicom_segmentation_is_a_label_map_with_names(command, write, stripes):
    tags = dict.fromkeys(("PatientID", "PatientName", "PatientBirthDate", "PatientSex"), "")
    tags |= dict.fromkeys(("StudyID", "StudyDate", "StudyTime", "AccessionNumber"), "")
    tags |= {"StudyInstanceUID": "1.2.8", "FrameOfReferenceUID": "1.2.9"}
    write.series(Path("ct"), np.stack([stripes[0]] * 7).astype("u2"), **tags)
    slices = sorted(
        map(pydicom.dcmread, Path("ct").iterdir()), key=lambda s: s.ImagePositionPatient[2]
    )
    zones = np.zeros((7, 64, 64), "u1")
    zones[[1, 2, 5], 9:20] = stripes[1][9:20]
    tissue = pydicom.sr.codedict.codes.SCT.Tissue
    names = ["fat", "muscle", "bone"]
    described = [
        highdicom.seg.SegmentDescription(n, name, tissue, tissue, "MANUAL")
        for n, name in enumerate(names, 1)
    ]
    maker = highdicom.UID(), 1, highdicom.UID(), 1, "a", "b", "c", "d"
    highdicom.seg.Segmentation(slices, zones, "BINARY", described, *maker).save_as("s.dcm")
    assert_array_equal(entroseg.segment("ct", 3, mask="s.dcm").mask, zones > 0)
    assert entroseg.segment("ct", zones="s.dcm").classes["name"].tolist() == names


def test_a_parametric_map_has_its_real_values_and_a_tiled_slide_is_refused(tmp_path, write):
    mapping = pydicom.Dataset()
    mapping.RealWorldValueSlope, mapping.RealWorldValueIntercept = 0.25, 3.0
    kind = {
        "SOPClassUID": pydicom.uid.ParametricMapStorage,
        "RealWorldValueMappingSequence": [mapping],
    }
    assert_allclose(
        read_image(write.dicom(tmp_path / "p.dcm", PLANE, **kind)).pixels, PLANE / 4 + 3
    )
    write.dicom(tmp_path / "w.dcm", np.stack([PLANE] * 2), TotalPixelMatrixColumns=60)
    with pytest.raises(InputError, match="tiles of a slide"):
        read_image(tmp_path / "w.dcm")


def test_a_slides_spacing_and_imagejs_channel_names(tmp_path):
    description = "Aperio Image Library\n30x20|AppMag = 40|MPP = 0.25"
    tifffile.imwrite(
        tmp_path / "a.svs", PLANE, tile=(16, 16), description=description, metadata=None
    )
    assert read_image(tmp_path / "a.svs").spacing == (0.25, 0.25)
    metadata = {"axes": "ZCYX", "Labels": ["DAPI", "GFP"] * 3}
    tifffile.imwrite(
        tmp_path / "a.tif", np.tile(PLANE, (3, 2, 1, 1)), imagej=True, metadata=metadata
    )
    assert read_image(tmp_path / "a.tif").band_names == ("DAPI", "GFP")


@pytest.mark.parametrize("on_map", [True, False])
def test_a_stage_keeps_the_names_of_the_bands(command, write, on_map):
    names, bands = ("röd & <1>", "nir"), np.stack([PLANE, -PLANE])
    if on_map:
        write.geotiff("a.tif", bands, edit=lambda file: setattr(file, "descriptions", names))
    else:
        tifffile.imwrite("a.tif", bands, imagej=True, metadata={"axes": "CYX", "Labels": names})
    command("filter a.tif -o b.tif --name median3")
    assert read_image("b.tif").band_names == names


def test_wavelengths_are_no_dates(stripes):
    def named(*names):
        return on_grid(np.stack([stripes[0], stripes[0].T])).assign_coords(band=list(names))

    model = entroseg.segment(named("1610 nm", "2000 nm"), 2).model
    with pytest.raises(InputError, match="Its bands are"):
        model.apply(named("1610 nm", "2010 nm"))
    dated = entroseg.segment(named("vv_20200101", "vh_20200101"), 2)
    assert_array_equal(dated.model.apply(named("vv_20210305", "vh_20210305")).labels, dated.labels)


def test_an_xarray_mask_or_zones_find_their_place_on_a_file(tmp_path, stripes):
    on_grid(stripes[0])[::-1].to_netcdf(path := tmp_path / "a.nc")
    labels = on_grid(stripes[1] * (np.arange(64) < 20)[:, None])
    result = entroseg.segment(
        path, mask=(labels > 0)[::-1], zones=labels.where(labels.y > 5_699_900).T
    )
    assert_array_equal(result.labels, labels)
    with pytest.raises(InputError, match="`mask` has 64 x 64 pixels of 10 x 10 from"):
        entroseg.segment(path, mask=labels.assign_coords(x=labels.x + 50))


def test_a_variable_of_an_opened_dataset_keeps_the_files_crs(command, stripes):
    on_grid(stripes[0]).reset_coords().to_netcdf("a.nc")
    with xr.open_dataset("a.nc") as dataset:
        entroseg.segment(dataset["v"], 3).save("out")
    assert saved_map("out")[1:] == GRIDS[0]

import json
import sys
from pathlib import Path

import numcodecs
import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
import xarray as xr
import zarr
from numpy.testing import assert_array_equal

import entroseg
from entroseg import InputError, read_image
from entroseg.classes.table import ClassTable
from entroseg.io.formats import files_of
from entroseg.io.parts import parts_of
from entroseg.io.read import open_image, read_labels
from entroseg.io.write import Maps, write_maps
from entroseg.source import ArraySource

FILM = np.random.default_rng(0).integers(1, 900, (2, 3, 6, 20, 30), dtype=np.uint16)


def ome(node):
    return node.attrs.get("ome", node.attrs)


@pytest.fixture(params=[2, 3])
def version(request):
    return request.param


def test_an_image_is_read_by_chunk_with_its_names_and_spacing(tmp_path, write, cramped, version):
    path = write.ome_zarr(tmp_path / "a.zarr", FILM, "tczyx", version, ["DAPI", "GFP", "RFP"])
    assert [part.choice for part in parts_of(path)] == [{"frame": 1}, {"frame": 2}]
    image = open_image(path, frame=2, bands=("rfp", "DAPI"))
    assert (image.spacing, image.unit) == ((2, 0.5, 0.5), "um")
    window = (slice(1, 5), slice(3, 17), slice(9, 30))
    assert_array_equal(image.read(window)[0], FILM[1, [2, 0]][:, *window])
    assert sorted(files_of(path)) == sorted(file for file in path.rglob("*") if file.is_file())


def test_labels_have_the_axes_and_levels_of_their_image(tmp_path, write, monkeypatch, version):
    monkeypatch.setattr("entroseg.io.formats.zarr.writer._CHUNK", {2: 8, 3: 4})
    monkeypatch.setattr("entroseg.io.assembly.views._MOST_READ", 30)
    path = write.ome_zarr(tmp_path / "a.zarr", FILM, "tczyx", version)
    labels = (FILM[1, 0] % 3).astype(np.uint8)
    write_maps(
        tmp_path / "labels.ome.zarr",
        Maps([ArraySource(labels[None])], ClassTable()),
        open_image(path, frame=2),
    )
    saved, original = zarr.open(tmp_path / "labels.ome.zarr"), zarr.open(path)
    assert saved.metadata.zarr_format == version
    assert_array_equal(saved["0"], labels[None, None], strict=True)
    assert_array_equal(saved["1"][0, 0], labels[:, 1::2, 1::2])
    ours, theirs = (ome(group)["multiscales"][0] for group in (saved, original))
    assert ours["axes"] == theirs["axes"]
    for mine, other in zip(ours["datasets"], theirs["datasets"], strict=True):
        scale, translation = mine["coordinateTransformations"]
        assert scale == other["coordinateTransformations"][0]
        assert translation["translation"] == [1, 0, 0, 0, 0]
    assert [each["label-value"] for each in ome(saved)["image-label"]["colors"]] == [1, 2]
    assert_array_equal(read_labels(tmp_path / "labels.ome.zarr").mask, labels > 0)


def test_from_command_to_labels_and_again(command, write, stripes):
    volume = np.stack([np.roll(stripes[0], shift, axis=0) for shift in range(5)])
    write.ome_zarr(Path("a.zarr"), volume, "zyx")
    for _ in range(2):
        command("segment a.zarr -o out --classes 3 --memberships")
    expected = entroseg.segment(volume, 3, spacing=(2, 0.5, 0.5))
    assert_array_equal(zarr.open("out/labels.ome.zarr/0"), expected.labels)
    assert_array_equal(zarr.open("out/memberships.ome.zarr/0"), expected.memberships)
    assert pd.read_csv("out/classes.csv")["volume_um3"].sum() == volume.size / 2
    assert "is an input" in command("segment a.zarr -o out --mask out/labels.ome.zarr", 1).output
    Path("out/labels.ome.zarr/mine.txt").write_text("a user's note")
    assert "has been changed" in command("segment a.zarr -o out --classes 3", 1).output


def test_each_field_of_a_plate_is_an_image_of_its_own(tmp_path, write, version):
    plate = zarr.create_group(tmp_path / "plate.zarr", zarr_format=version)
    for well, plane in (("A/10/0", FILM[0, 0, 0]), ("A/2/0", FILM[0, 0, 1])):
        plate.require_group(well.rpartition("/")[0])
        write.ome_zarr(tmp_path / "plate.zarr" / well, plane, "yx", version)
    first, second = parts_of(tmp_path / "plate.zarr")
    assert (first.suffix, second.suffix) == ("-A_2_0", "-A_10_0")
    assert_array_equal(read_image(first.choice["image"]).pixels, FILM[0, 0, 1])
    assert_array_equal(read_image(tmp_path / "plate.zarr", subimage="A/10").pixels, FILM[0, 0, 0])


def test_a_plain_array_is_read_as_npy_is(tmp_path, version):
    zarr.create_array(tmp_path / "a", data=FILM[0, 0], chunks=(2, 7, 9), zarr_format=version)
    assert_array_equal(read_image(tmp_path / "a").pixels, FILM[0, 0])
    image = open_image(tmp_path / "a", axes="YXZ", spacing=(1, 2, 3), unit="mm")
    labels = (FILM[0, 0] % 3).astype(np.uint8)
    write_maps(tmp_path / "labels.ome.zarr", Maps([ArraySource(labels[None])], ClassTable()), image)
    saved = read_labels(tmp_path / "labels.ome.zarr")
    assert_array_equal(saved.pixels, labels)
    assert (saved.spacing, saved.unit) == ((1, 2, 3), "mm")
    chunk = max(
        files_of(tmp_path / "a"), key=lambda file: file.name.isdigit() or file.name == "0.0.0"
    )
    chunk.write_bytes(chunk.read_bytes()[:20])
    with pytest.raises(InputError, match="damaged"):
        read_image(tmp_path / "a")


def test_xarrays_store_keeps_its_fill_value_scale_and_map(tmp_path, write, version):
    values = np.where(FILM[0, :, 0] > 99, FILM[0, :, 0] / 4, np.nan)
    coords = {
        "band": np.array(["vv", "vh", "angle"], object),
        "y": 5_699_995 - 10.0 * np.arange(20),
        "x": 500_005 + 10.0 * np.arange(30),
        "spatial_ref": xr.DataArray(0, attrs=pyproj.CRS(32631).to_cf()),
    }
    packed = {"radar": {"dtype": "i2", "scale_factor": 0.25, "_FillValue": -1}}
    radar = xr.DataArray(
        values, coords, ("band", "y", "x"), "radar", {"grid_mapping": "spatial_ref"}
    )
    radar.to_zarr(tmp_path / "a.zarr", encoding=packed, zarr_format=version, consolidated=False)
    image = read_image(tmp_path / "a.zarr", bands=("vh",))
    assert_array_equal(np.where(image.mask, image.pixels, np.nan), values[1])
    assert image.geometry.transform == write.utm["transform"]
    assert image.geometry.crs == rasterio.CRS.from_epsg(32631)


def test_pickled_chunks_are_never_loaded(tmp_path, monkeypatch):
    zarr.create_array(tmp_path / "a", data=FILM[0, 0], zarr_format=2)
    header = json.loads((tmp_path / "a/.zarray").read_text())
    pickled = {"compressor": {"id": "pickle"}, "filters": None}
    (tmp_path / "a/.zarray").write_text(json.dumps(header | pickled))
    monkeypatch.setattr(numcodecs.Pickle, "decode", lambda *_: pytest.fail("It was unpickled."))
    with pytest.raises(InputError, match="pickle"):
        read_image(tmp_path / "a")


def test_without_the_extra_one_line_names_it(tmp_path, monkeypatch):
    zarr.create_array(tmp_path / "a", data=FILM[0, 0])
    monkeypatch.setitem(sys.modules, "zarr", None)
    monkeypatch.delitem(sys.modules, "entroseg.io.formats.zarr.reader", raising=False)
    with pytest.raises(InputError, match=r"extra `zarr`"):
        read_image(tmp_path / "a")

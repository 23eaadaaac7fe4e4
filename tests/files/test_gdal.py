"""What GDAL opens: its masks, sidecars and areas, and that no file reaches the network."""

import os
import socketserver
import subprocess
import sys
import threading

import numpy as np
import pyproj
import pytest
import rasterio
import rasterio.shutil
import tifffile
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from entroseg import InputError, read_image
from entroseg.io.formats import files_of, is_image
from entroseg.io.parts import parts_of
from entroseg.io.read import open_image
from entroseg.pipeline.contents import Contents
from entroseg.source import whole

BANDS = np.random.default_rng(0).integers(1, 250, (3, 20, 30), dtype=np.uint8)
pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def vrt(path, source, band=""):
    path.write_text(
        f'<VRTDataset rasterXSize="30" rasterYSize="20"><VRTRasterBand dataType="Byte" band="1"'
        f'{band or ">"}<SimpleSource><SourceFilename relativeToVRT="1">{source}</SourceFilename>'
        "</SimpleSource></VRTRasterBand></VRTDataset>"
    )
    return path


@pytest.mark.parametrize(
    ("driver", "name", "count"),
    [
        ("VRT", "a.vrt", 3),
        ("ENVI", "a.dat", 3),
        ("ENVI", "a", 1),
        ("EHdr", "a.bil", 3),
        ("HFA", "a.img", 3),
        ("netCDF", "a.nc", 1),
        ("AAIGrid", "a.asc", 1),
    ],
)
def test_a_raster_keeps_its_values_nodata_and_place(tmp_path, write, cramped, driver, name, count):
    bands = BANDS[:count].astype(np.int16)
    bands[-1, :4] = -9
    original = write.geotiff(tmp_path / "original.tif", bands, nodata=-9)
    rasterio.shutil.copy(original, tmp_path / name, driver=driver)
    image = read_image(tmp_path / name)
    assert_array_equal(np.atleast_3d(image.pixels), np.dstack(bands))
    assert_array_equal(image.mask, bands[-1] != -9)
    assert image.geometry.transform == write.utm["transform"] and image.spacing == (10, 10)
    assert {path.name for path in tmp_path.iterdir() if is_image(path)} == {"original.tif", name}
    others = set(tmp_path.iterdir()) - ({original} if driver != "VRT" else set())
    assert set(files_of(tmp_path / name)) == others


def test_envi_opens_by_its_header_and_is_refused_if_short(tmp_path):
    np.moveaxis(BANDS, 0, 1).astype(">u2").tofile(tmp_path / "cube.raw")
    (tmp_path / "cube.hdr").write_text(
        "ENVI\nsamples = 30\nlines = 20\nbands = 3\ndata type = 12\ninterleave = bil\n"
        "byte order = 1\nband names = {blue, red, nir}\nwavelength = {450, 650, 850}\n"
        "wavelength units = Nanometers\n"
    )
    image = read_image(tmp_path / "cube.hdr", bands=("nir", "red"))
    assert_array_equal(image.pixels, np.dstack(BANDS[[2, 1]]))
    assert image.band_names == ("nir", "red")
    assert tmp_path / "cube.raw" in files_of(tmp_path / "cube.hdr")
    os.truncate(tmp_path / "cube.raw", 3000)
    with pytest.raises(InputError, match="truncated"):
        read_image(tmp_path / "cube.raw")


def test_netcdf_has_variables_and_frames(tmp_path):
    values = np.where(BANDS > 9, BANDS / 2, np.nan)
    coords = {
        "time": np.array(["2020-01-01", "2020-02-01", "2020-03-01"], "M8[s]"),
        "lat": ("lat", 60 + np.arange(20) / 100, {"units": "degrees_north"}),
        "lon": ("lon", np.arange(30) / 100, {"units": "degrees_east"}),
    }
    data = {"sst": (("time", "lat", "lon"), values), "ice": (("lat", "lon"), BANDS[0].astype("f4"))}
    packed = {"sst": {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -1}}
    xr.Dataset(data, coords).to_netcdf(path := tmp_path / "a.nc", engine="scipy", encoding=packed)
    suffixes = ["-ice", "-sst-frame1", "-sst-frame2", "-sst-frame3"]
    assert sorted(part.suffix for part in parts_of(path)) == suffixes
    image = read_image(path, subimage="sst", frame=2)
    assert_array_equal(np.where(image.mask, image.pixels, np.nan), values[1, ::-1])
    assert image.unit == "m" and image.spacing == pytest.approx((1114, 556), rel=0.01)
    both = read_image(path, bands=("ice", "sst"), frame=1)
    assert_array_equal(both.pixels[both.mask], np.dstack([BANDS[0], values[0]])[::-1][both.mask])
    os.truncate(path, path.stat().st_size - 900)
    with pytest.raises(InputError, match="truncated"):
        read_image(path, subimage="ice")


@pytest.mark.parametrize(
    ("name", "shape"), [("z", (3, 20, 30)), ("band", (20, 30, 3)), ("k", None)]
)
def test_netcdf_without_coordinates_keeps_its_rows_and_its_named_axes(tmp_path, name, shape):
    xr.Dataset({"v": ((name, "y", "x"), BANDS.astype("i2"))}).to_netcdf(
        path := tmp_path / "a.nc", engine="scipy"
    )
    if shape is None:
        with pytest.raises(InputError, match="--axes ZYX"):
            read_image(path)
    else:
        assert_array_equal(read_image(path).pixels, BANDS if name == "z" else np.dstack(BANDS))


def test_gdals_own_zarr_keeps_its_place(tmp_path, write):
    rasterio.shutil.copy(write.geotiff(tmp_path / "a.tif", BANDS[0]), tmp_path / "b", driver="Zarr")
    geometry = read_image(tmp_path / "b").geometry
    assert (geometry.crs, geometry.transform) == (write.utm["crs"], write.utm["transform"])


def test_a_vrts_sources_count_through_other_vrts(tmp_path):
    (tmp_path / "tiles").mkdir()
    Image.fromarray(BANDS[0]).save(tile := tmp_path / "tiles/a.png")
    (tmp_path / "tiles/a.pgw").write_text("2\n0\n0\n-2\n101\n199\n")
    inner = vrt(tmp_path / "tiles/inner.vrt", "a.png")
    outer = vrt(tmp_path / "outer.vrt", "tiles/inner.vrt")
    assert_array_equal(read_image(outer).pixels, BANDS[0])
    assert set(files_of(outer)) == {outer, inner, tile, tile.with_suffix(".pgw")}
    tile.unlink()
    with pytest.raises(InputError, match=r"inner\.vrt needs .*a\.png"):
        read_image(outer)
    with pytest.raises(InputError, match="its own source"):
        read_image(vrt(outer, "outer.vrt"))


def test_gdal_says_which_pixels_are_missing(tmp_path, write):
    bands = BANDS.copy()
    bands[:, :4], bands[0, 9] = 255, 255
    path = write.geotiff(
        tmp_path / "a.tif", bands, edit=lambda d: d.update_tags(NODATA_VALUES="255 255 255")
    )
    assert_array_equal(read_image(path).mask, (bands != 255).any(axis=0))
    sidecar = '<PAMRasterBand band="1"><NoDataValue>255</NoDataValue></PAMRasterBand>'
    for name in ("b.png", "c.tif"):
        Image.fromarray(bands[0]).save(tmp_path / name, dpi=(300, 300))
        (tmp_path / f"{name}.aux.xml").write_text(f"<PAMDataset>{sidecar}</PAMDataset>")
        image = read_image(tmp_path / name)
        assert_array_equal(image.mask, bands[0] != 255)
        assert image.geometry.dpi == pytest.approx((300, 300), abs=0.01)


def test_statistics_beside_a_micrograph_leave_its_spacing(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", BANDS[0], resolution=(4e4, 4e4), resolutionunit=3)
    with rasterio.open(path) as dataset:
        dataset.stats()
    assert len(files_of(path)) == 2 and read_image(path).spacing == (0.25, 0.25)


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:3395", rasterio.Affine(900, 0, 1e6, 0, -900, 8e6)),
        ("EPSG:3413", rasterio.Affine(2500, 0, -37_500, 0, -2500, 25_000)),  # Over the pole.
        ("EPSG:4326", rasterio.Affine(0.1, 0.02, 179, 0.02, -0.1, 70)),
        ("EPSG:4807", rasterio.Affine(0.1, 0, 1, 0, -0.1, 50)),  # In grads.
    ],
)
def test_areas_equal_that_of_the_outline_on_the_ellipsoid(tmp_path, write, crs, transform):
    image = open_image(write.geotiff(tmp_path / "a.tif", BANDS[0], crs=crs, transform=transform))
    corners = np.array([(0, 0), (30, 0), (30, 20), (0, 20), (0, 0)])
    outline = np.linspace(corners[:-1], corners[1:], 99, axis=1).reshape(-1, 2)
    points = np.array([transform @ tuple(point) for point in outline]).T
    degrees = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(*points)
    expected = abs(pyproj.Geod(ellps="WGS84").polygon_area_perimeter(*degrees)[0])
    assert_allclose(image.pixel_sizes(whole(image.shape)).sum(), expected, rtol=2e-4)


def test_a_true_map_is_measured_in_its_own_units_even_if_skewed(tmp_path, write):
    skewed = rasterio.Affine(10, 4, 2e6, 0, -10, 7e5)
    image = open_image(
        write.geotiff(tmp_path / "a.tif", BANDS[0], crs="EPSG:2264", transform=skewed)
    )
    assert (image.pixel_sizes(whole(image.shape)), image.unit) == (100, "ft")


@pytest.fixture
def server(monkeypatch):
    """A server on this machine that counts its callers. Users often exempt it from proxies."""
    callers = []

    class Count(socketserver.BaseRequestHandler):
        def handle(self):
            callers.append(self.client_address)
            self.request.sendall(b"HTTP/1.0 404 Not Found\r\n\r\n")

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socketserver.TCPServer(("127.0.0.1", 0), Count) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_address[1]}", callers
        listener.shutdown()


def map_service(address):
    return (
        f'<GDAL_WMS><Service name="WMS"><ServerUrl>{address}/wms?</ServerUrl><Layers>a</Layers>'
        "</Service><DataWindow><SizeX>30</SizeX><SizeY>20</SizeY></DataWindow></GDAL_WMS>"
    )


def test_no_file_reaches_the_network(tmp_path, server):
    address, callers = server
    (tmp_path / "service.xml").write_text(map_service(address))
    sources = [f"/vsicurl/{address}/a.tif", f"{address}/a.tif", f'NETCDF:"{address}/a.nc":v']
    paths = [vrt(tmp_path / f"{at}.vrt", source) for at, source in enumerate(sources)]
    paths += [vrt(tmp_path / "nested.vrt", "0.vrt"), tmp_path / "service.xml"]
    paths += [vrt(tmp_path / "of-service.vrt", "service.xml")]
    for path in paths:
        with pytest.raises(InputError, match=path.name):
            read_image(path)
    assert callers == []
    # GDAL left to itself does call, so the server would have noticed.
    with pytest.raises(rasterio.RasterioIOError), rasterio.open(paths[-1]) as dataset:
        dataset.read()
    assert callers


@pytest.mark.parametrize("source", ["/vsicurl/{}/a.tif", "{}/a.tif", 'NETCDF:"{}/a.nc":v'])
def test_no_sidecar_reaches_the_network(tmp_path, write, server, source):
    address, callers = server
    source = source.format(address)
    overview = {"ns": "OVERVIEWS", "OVERVIEW_FILE": source}
    paths = [write.geotiff(tmp_path / f"{name}.tif", BANDS[0]) for name in "abc"]
    paths += [write.geotiff(tmp_path / "d.tif", BANDS[0], edit=lambda d: d.update_tags(**overview))]
    vrt(tmp_path / "a.tif.msk", source)
    (tmp_path / "b.tif.ovr").write_text(map_service(address))
    (tmp_path / "c.tif.aux.xml").write_text(
        f'<PAMDataset><Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">{source}</MDI>'
        "</Metadata></PAMDataset>"
    )
    with pytest.raises(InputError, match="only local files"):
        read_image(paths[0])
    for path in paths[1:]:
        assert_array_equal(read_image(path).pixels, BANDS[0])
        assert files_of(path)[0] == path
    assert callers == []


def test_a_vrts_python_is_not_run_whatever_the_environment_allows(tmp_path, monkeypatch):
    monkeypatch.setenv("GDAL_VRT_ENABLE_PYTHON", "YES")
    Image.fromarray(BANDS[0]).save(tmp_path / "a.png")
    code = (
        ' subClass="VRTDerivedRasterBand"><PixelFunctionType>f</PixelFunctionType>'
        "<PixelFunctionLanguage>Python</PixelFunctionLanguage><PixelFunctionCode>"
        f"def f(*a, **k): open('{tmp_path}/ran', 'w')</PixelFunctionCode>"
    )
    with pytest.raises(InputError, match="Python code"):
        read_image(vrt(tmp_path / "a.vrt", "a.png", code))
    assert not (tmp_path / "ran").exists()


def test_a_plain_picture_loads_no_other_formats_library(tmp_path):
    for name in ("a.png", "a_mask.png", "b.tif"):
        Image.fromarray(BANDS[0]).save(tmp_path / name)
    script = """
import sys
from entroseg import read_image
from entroseg.io.formats import files_of
from entroseg.steps import segment_image
from pathlib import Path
for name in ("a.png", "b.tif"):
    read_image(name), files_of(Path(name))
print({"highdicom", "nibabel", "pydicom", "pyproj", "rasterio", "xarray", "zarr"} & {*sys.modules})
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"set()\n"


def test_a_remembered_list_of_sidecars_follows_the_folder(tmp_path, write, monkeypatch):
    monkeypatch.setattr("entroseg.pipeline.contents._TICK_NS", -1)
    (folder := tmp_path / "in").mkdir()
    path = write.geotiff(folder / "a.tif", BANDS[0])
    (folder / "a.tif.aux.xml").write_text("<PAMDataset/>")
    os.utime(folder, (1, 1))
    contents = Contents(tmp_path / "contents.json")
    first = contents.digests(path)
    with monkeypatch.context() as patch:
        patch.setattr("entroseg.pipeline.contents.files_of", None)
        assert contents.digests(path) == first
    write.geotiff(folder / "a.tif.msk", BANDS[0])
    assert contents.digests(path).keys() == {*first, "a.tif.msk"}

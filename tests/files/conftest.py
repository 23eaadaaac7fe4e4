"""Small files of every format, each written by that format's own library."""

import warnings
from types import SimpleNamespace

import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
import rasterio
import tifffile
from click.testing import CliRunner
from PIL import Image
from pydicom import uid

from entroseg.cli import main
from entroseg.compiled.threads import get_threads, set_threads

UTM = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 5_700_000)}


def geotiff(path, pixels, driver="GTiff", edit=None, **profile):
    bands = pixels.reshape(-1, *pixels.shape[-2:])
    count, height, width = bands.shape
    profile = UTM | {"dtype": bands.dtype} | profile
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(path, "w", driver, width, height, count, **profile) as dataset,
    ):
        dataset.write(bands)
        if edit:
            edit(dataset)
    return path


def dicom(path, pixels, syntax=uid.ExplicitVRLittleEndian, frames=None, **tags):
    """`frames`, if given, are the pixels already compressed."""
    header = pydicom.Dataset()
    header.SOPClassUID, header.SOPInstanceUID = uid.CTImageStorage, uid.generate_uid()
    header.Modality, header.SeriesInstanceUID = "CT", "1.2.3"
    colour = tags.pop("PhotometricInterpretation", "MONOCHROME2")
    header.set_pixel_data(pixels, colour, 8 * pixels.itemsize)
    for keyword, value in tags.items():
        setattr(header, keyword, value)
    if syntax == uid.RLELossless:
        header.compress(syntax)
    elif frames:
        header.PixelData = pydicom.encaps.encapsulate(frames)
        header["PixelData"].VR = "OB"
    header.file_meta.TransferSyntaxUID = syntax
    header.save_as(path, enforce_file_format=True)
    return path


def series(folder, volume, slopes=None, heights=None, **tags):
    """Slices 2.5 mm apart, with names and instance numbers in another order."""
    folder.mkdir()
    for at, name in enumerate(np.random.default_rng(1).permutation(len(volume))):
        own = {
            "ImagePositionPatient": [-20, -30, heights[at] if heights else 10 + 2.5 * at],
            "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
            "PixelSpacing": [0.5, 0.8],
            "SliceThickness": 4,
            "InstanceNumber": int(name),
        }
        if slopes:
            own |= {"RescaleSlope": slopes[at], "RescaleIntercept": -100}
        dicom(folder / f"IM{name}", volume[at], **own | tags)
    return folder


def nifti(path, pixels, affine=None):
    nibabel.save(nibabel.Nifti1Image(pixels, np.eye(4) if affine is None else affine), path)
    return path


def ome_zarr(path, pixels, axes, version=3, channels=()):
    """Two levels, with voxels of 2 x 0.5 x 0.5 micrometres."""
    import zarr

    group, datasets = zarr.create_group(path, zarr_format=version), []
    for level, step in enumerate((1, 2)):
        data = pixels[..., ::step, ::step]
        group.create_array(str(level), data=data, chunks=tuple(-(-n // 2) for n in data.shape))
        scale = [{"z": 2, "y": 0.5 * step, "x": 0.5 * step}.get(axis, 1) for axis in axes]
        steps = [{"type": "scale", "scale": scale}]
        datasets.append({"path": str(level), "coordinateTransformations": steps})
    kinds = {"t": {"type": "time"}, "c": {"type": "channel"}}
    space = {"type": "space", "unit": "micrometer"}
    named = [{"name": axis, **kinds.get(axis, space)} for axis in axes]
    ome = {"multiscales": [{"axes": named, "datasets": datasets}]}
    ome["omero"] = {"channels": [{"label": name} for name in channels]}
    group.attrs.update(ome if version == 2 else {"ome": {"version": "0.5", **ome}})
    return path


def _tiff(**options):
    return lambda path, pixels: tifffile.imwrite(path, pixels, photometric="minisblack", **options)


def _dicom(syntax, encode=None):
    return lambda path, pixels: dicom(path, pixels, syntax, encode and [encode(pixels)])


# Each takes 16-bit grey in 2-D.
ENCODINGS = {
    "a.png": lambda path, pixels: Image.fromarray(pixels).save(path),
    "plain.tif": _tiff(),
    "big-endian.tif": _tiff(byteorder=">", bigtiff=True),
    "strips.tif": _tiff(compression="lzw", predictor=True, rowsperstrip=7),
    "tiles.tif": _tiff(compression="zstd", tile=(16, 32)),
    "imagej.tif": _tiff(imagej=True),
    "a.ome.tif": _tiff(compression="zlib"),
    "geo.tif": geotiff,
    "geo-strips.tif": lambda path, pixels: geotiff(path, pixels, compress="lzw", blockysize=5),
    "cog.tif": lambda path, pixels: geotiff(path, pixels, "COG"),
    "a.jp2": lambda path, pixels: path.write_bytes(imagecodecs.jpeg2k_encode(pixels, 0)),
    "plain.dcm": dicom,
    "implicit.dcm": _dicom(uid.ImplicitVRLittleEndian),
    "deflated.dcm": _dicom(uid.DeflatedExplicitVRLittleEndian),
    "rle.dcm": _dicom(uid.RLELossless),
    "jpeg-ls.dcm": _dicom(uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    "lossless.dcm": _dicom(uid.JPEGLosslessSV1, imagecodecs.ljpeg_encode),
    "j2k.dcm": _dicom(
        uid.JPEG2000Lossless, lambda pixels: imagecodecs.jpeg2k_encode(pixels, 0, codecformat="j2k")
    ),
    "a.nii": nifti,
    "a.nii.gz": nifti,
    "a.npy": np.save,
    "fortran.npy": lambda path, pixels: np.save(path, np.asfortranarray(pixels.astype(">u2"))),
}


@pytest.fixture
def write():
    return SimpleNamespace(
        geotiff=geotiff, dicom=dicom, series=series, nifti=nifti, ome_zarr=ome_zarr, utm=UTM
    )


@pytest.fixture(params=ENCODINGS)
def encoded(request, tmp_path):
    """A file in each lossless encoding, and the pixels that it holds."""
    pixels = np.random.default_rng(0).integers(0, 60_000, (53, 70), dtype=np.uint16)
    ENCODINGS[request.param](tmp_path / request.param, pixels)
    return tmp_path / request.param, pixels


@pytest.fixture
def cramped(monkeypatch):
    """Sends small files down the path of large ones: many cells, kept on disk, mapped in parts."""
    monkeypatch.setattr("entroseg.io.stored._CELL_BYTES", 700)
    monkeypatch.setattr("entroseg.io.windows.SCRATCH_MEMORY", 1000)
    monkeypatch.setattr("entroseg.io.windows._MAPPED_BYTES", 500)


@pytest.fixture
def stripes():
    """Three vertical bands with means 60, 120 and 180 and noise 10, and their labels."""
    labels = np.tile(1 + np.arange(64, dtype=np.uint8) * 3 // 64, (64, 1))
    noise = np.random.default_rng(0).normal(0, 10, labels.shape)
    return (60.0 * labels + noise).round().astype(np.uint8), labels


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `entroseg` in the test's folder. Only `exit_code=1` or 2 allows a failure."""
    monkeypatch.chdir(tmp_path)
    threads = get_threads()

    def invoke(line, exit_code=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    yield invoke
    set_threads(threads)

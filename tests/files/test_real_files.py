"""Public test files, each against another reader than the one that we use for it."""

import csv

import cv2
import nibabel
import numpy as np
import pydicom
import pytest
import rasterio
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pydicom.pixels import apply_color_lut, apply_modality_lut

from entroseg import InputError, read_image
from entroseg.io.parts import parts_of
from entroseg.io.windows import Scratch
from entroseg.steps.opening import open_inputs
from entroseg.steps.request import Inputs
from entroseg.steps.segment_image import segment_image

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


def first(path):
    """What picks the first frame of a film, and nothing for a single image."""
    return parts_of(path)[0].choice


def assert_same(image, expected, path, **tolerance):
    """Where pixels count. Grey that is saved as RGB has one band here and three there."""
    pixels = image.pixels if image.pixels.ndim == expected.ndim else image.pixels[..., None]
    pixels = np.broadcast_to(pixels, expected.shape)
    assert_allclose(pixels[image.mask], expected[image.mask], err_msg=path.name, **tolerance)


def test_every_file_opens_and_every_truth_lies_on_its_grid(shared_data):
    with (shared_data / "MANIFEST.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        truth = shared_data / row["truth_path"] if row["truth_path"] else None
        path = shared_data / row["path"]
        sample = open_inputs(Inputs(image=path, truth=truth, **first(path)), Scratch())
        assert set(sample.image.shape) <= set(map(int, row["shape"].split("x"))), row["path"]


def test_pictures_equal_opencvs(shared_data):
    for path in [*shared_data.glob("format_png/*"), *shared_data.glob("sar/*.bmp")]:
        expected = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
        image = read_image(path)
        assert_same(image, expected[..., 2::-1], path)
        if expected.shape[2] == 4:
            assert_array_equal(image.mask, expected[..., 3] > 0)
    for path in shared_data.glob("format_jpeg/*"):
        assert_same(read_image(path), cv2.imread(str(path))[..., ::-1], path, atol=3)


def test_geotiffs_equal_tifffiles(shared_data):
    for path in [*shared_data.glob("sar/*.tif"), *shared_data.glob("optical/*.tif")]:
        with tifffile.TiffFile(path) as tiff:
            expected, axes = tiff.asarray(), tiff.series[0].axes
        expected = np.moveaxis(expected, 0, -1) if axes == "SYX" else expected
        expected = abs(expected) ** 2 if expected.dtype.kind == "c" else expected
        assert_same(read_image(path), expected, path, rtol=1e-6)


def test_tiffs_equal_gdals_or_pillows(shared_data):
    for path in shared_data.glob("format_tiff/*"):
        image = read_image(path)
        if path.name.startswith(("cmyk", "cramps", "miniswhite", "shapes_lzw_palette")):
            expected = np.asarray(Image.open(path).convert("RGB"))
            assert_same(image, expected // 255 if "1b" in path.name else expected, path, atol=1)
        elif ".ome." not in path.name:
            with rasterio.open(path) as dataset:
                bands = [at for at, role in enumerate(dataset.colorinterp) if role.name != "alpha"]
                expected = np.moveaxis(dataset.read(), 0, -1) * dataset.scales + dataset.offsets
                valid = dataset.read_masks().all(axis=0) & np.isfinite(expected).all(axis=-1)
            assert_same(image, expected[..., bands], path, rtol=1e-6)
            assert_array_equal(image.mask, valid, path.name)


def test_medical_files_equal_their_libraries_plain_reading(shared_data):
    for path in shared_data.glob("format_nifti/*"):
        expected = nibabel.load(path).get_fdata()
        assert_same(
            read_image(path, **first(path)),
            expected.reshape(*expected.shape[:3], -1)[..., 0],
            path,
            rtol=1e-6,
        )
    for path in shared_data.glob("format_dicom/*"):
        dataset = pydicom.dcmread(path, force=True)
        if "TransferSyntaxUID" not in dataset.file_meta:
            dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
        pixels = pydicom.pixels.pixel_array(dataset, index=0 if "FrameTime" in dataset else None)
        in_units = (
            apply_color_lut
            if "PALETTE" in dataset.PhotometricInterpretation
            else apply_modality_lut
        )
        assert_same(read_image(path, **first(path)), in_units(pixels, dataset), path, rtol=1e-6)


def test_every_small_file_is_segmented_or_refused_with_the_cause(shared_data, tmp_path):
    refused = {}
    for path in shared_data.glob("format_*/*"):
        if read_image(path, **first(path)).mask.size <= 10_000 or "nodata" in path.name:
            try:
                segment_image(Inputs(image=path, **first(path)), tmp_path / path.name)
            except InputError as error:
                refused[path.name] = str(error)
    assert (
        list(refused) == ["all-nodata.tif"] and "every pixel is nodata" in refused["all-nodata.tif"]
    )

"""Each file format, for a noisy 16-bit scene of 2,048 x 2,048 or 64 x 256 x 256 pixels.

JPEG, BMP, GIF and WebP hold 8 bits. "read" is `read_image`; "write" is the label
file for that input.
"""

from functools import partial

import imagecodecs
import nibabel
import numpy as np
import pydicom
import rasterio.shutil
import tifffile
from PIL import Image
from pydicom import uid

from benchmarks.speed.case import Case, Job
from benchmarks.speed.files import scratch, write_geotiff
from benchmarks.speed.groups.delivered import ome_zarr
from benchmarks.speed.scenes import LARGE, scene
from entroseg.classes.table import ClassTable
from entroseg.io.read import open_image, read_image
from entroseg.io.write import Maps, map_name, write_maps
from entroseg.source import ArraySource

VOLUME = (64, 256, 256)


def picture(path, image):
    Image.fromarray(image if path.suffix == ".png" else (image >> 8).astype(np.uint8)).save(path)


def geotiff(path, image, **options):
    write_geotiff(path, image.shape, lambda top, bottom: image[top:bottom], **options)


def dicom(path, image, lossless=False, height=0):
    header = pydicom.Dataset()
    header.SOPClassUID, header.Modality = uid.CTImageStorage, "CT"
    header.ImagePositionPatient, header.ImageOrientationPatient = [0, 0, height], [1, 0, 0, 0, 1, 0]
    header.set_pixel_data(image, "MONOCHROME2", 16)
    if lossless:
        header.PixelData = pydicom.encaps.encapsulate([imagecodecs.ljpeg_encode(image)])
        header["PixelData"].VR = "OB"
        header.file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1
    header.save_as(path, enforce_file_format=True)


def dicom_series(folder, volume):
    folder.mkdir()
    for height, image in enumerate(volume):
        dicom(folder / f"{height}.dcm", image, height=height)


def nifti(path, volume):
    nibabel.save(nibabel.Nifti1Image(volume, np.eye(4)), path)


def slices(folder, volume):
    folder.mkdir()
    for number, plane in enumerate(volume):
        tifffile.imwrite(folder / f"slice{number}.tif", plane)


def band_files(folder, image):
    folder.mkdir()
    for band in range(1, 5):
        geotiff(folder / f"B0{band}.tif", image)


def copied_by_gdal(path, image, driver):
    geotiff(path.with_name("source.tif"), image)
    rasterio.shutil.copy(path.with_name("source.tif"), path, driver)


FORMATS = {
    "PNG": ("a.png", picture, LARGE),
    "JPEG": ("a.jpg", picture, LARGE),
    "BMP": ("a.bmp", picture, LARGE),
    "TIFF": ("a.tif", tifffile.imwrite, LARGE),
    "TIFF, LZW": ("a.tif", partial(tifffile.imwrite, compression="lzw"), LARGE),
    "OME-TIFF stack, deflate": (
        "a.ome.tif",
        partial(tifffile.imwrite, compression="zlib", metadata={"axes": "ZYX"}),
        VOLUME,
    ),
    "GeoTIFF": ("a.tif", geotiff, LARGE),
    "COG, deflate": ("a.tif", partial(geotiff, driver="COG", compress="deflate"), LARGE),
    "JPEG 2000": (
        "a.jp2",
        partial(geotiff, driver="JP2OpenJPEG", reversible=True, quality=100),
        LARGE,
    ),
    "DICOM": ("a.dcm", dicom, LARGE),
    "DICOM, lossless JPEG": ("a.dcm", partial(dicom, lossless=True), LARGE),
    "DICOM series": ("series", dicom_series, VOLUME),
    "NIfTI": ("a.nii", nifti, VOLUME),
    "NIfTI, gzip": ("a.nii.gz", nifti, VOLUME),
    "NIfTI pair": ("a.img", nifti, VOLUME),
    "GIF": ("a.gif", picture, LARGE),
    "WebP": ("a.webp", picture, LARGE),
    "NetCDF": ("a.nc", partial(copied_by_gdal, driver="netCDF"), LARGE),
    "ENVI": ("a.img", partial(copied_by_gdal, driver="ENVI"), LARGE),
    "VRT": ("a.vrt", partial(copied_by_gdal, driver="VRT"), LARGE),
    "four band files": ("bands", band_files, LARGE),
    "TIFF slices": ("slices", slices, VOLUME),
    "OME-Zarr": (
        "a.ome.zarr",
        lambda path, volume: ome_zarr(path.parent, volume, (64,) * 3),
        VOLUME,
    ),
    ".npy": ("a.npy", np.save, LARGE),
}


def saved(name, save, shape):
    image, truth = scene(shape, dtype="uint16")
    path = scratch() / name
    save(path, image)
    return path, truth


def reading(*kind):
    path, truth = saved(*kind)
    return Job(lambda: read_image(path), pixels=truth.size)


def writing(*kind):
    path, truth = saved(*kind)
    labels, image = ArraySource(truth[None] + 1), open_image(path)
    maps, name = Maps([labels], ClassTable()), map_name("labels", image)
    return Job(lambda: write_maps(scratch() / name, maps, image), pixels=truth.size)


CASES = [Case(f"read {name}", partial(reading, *kind)) for name, kind in FORMATS.items()] + [
    Case(f"write {name}", partial(writing, *FORMATS[name]))
    for name in ("PNG", "TIFF", "GeoTIFF", "NIfTI", "OME-Zarr")
]
TARGETS = []

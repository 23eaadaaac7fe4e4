import gzip
import os
import re
import struct
import subprocess
import sys
import zlib

import nibabel
import numpy as np
import pydicom
import pytest
import rasterio
import tifffile
from PIL import Image

from entroseg import InputError, read_image

NOISE = np.random.default_rng(0).integers(0, 255, (8, 60, 70), dtype=np.uint8)


def assert_cuts_are_refused(path):
    content = path.read_bytes()
    for share in (0, 0.001, 0.02, 0.3, 0.6, 0.93):
        path.write_bytes(content[: int(len(content) * share)])
        with pytest.raises(InputError, match=re.escape(str(path))):
            read_image(path)


def test_a_truncated_file_is_refused_by_name(encoded):
    assert_cuts_are_refused(encoded[0])


@pytest.mark.parametrize("name", ["a.jpg", "a.bmp", "a.png"])
@pytest.mark.parametrize("world_file", [False, True])
def test_a_truncated_picture_is_refused(tmp_path, name, world_file):
    Image.fromarray(np.dstack(NOISE[:3])).save(tmp_path / name)
    if world_file:
        (tmp_path / "a.wld").write_text("2\n0\n0\n-2\n101\n199\n")
    assert_cuts_are_refused(tmp_path / name)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "zlib", "metadata": None},
        {"imagej": True, "truncate": True},
        {"ome": True},
    ],
)
def test_a_truncated_stack_is_not_read_as_a_shorter_one(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", NOISE, **options)
    assert_cuts_are_refused(tmp_path / "a.tif")


def test_a_damaged_gzip_is_caught_by_its_checksum(tmp_path, write):
    path = write.nifti(tmp_path / "a.nii.gz", NOISE)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_image(path)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{"runs": "code"}]), "must hold numbers"),
        (np.arange(5), "2 axes or more"),
        (np.zeros((0, 4)), "no pixels"),
        (np.zeros((2,) * 6), "--axes"),
    ],
)
def test_arrays_that_are_no_image(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=message):
        read_image(tmp_path / "a.npy")


def test_paths_that_are_no_image(tmp_path):
    (tmp_path / "page.png").write_text("<html>Not found</html>")
    os.mkfifo(tmp_path / "pipe.tif")
    (tmp_path / "empty").mkdir()
    causes = {
        "page.png": "known format",
        "gone.tif": "No such file",
        "pipe.tif": "regular",
        "empty": "run",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_image(tmp_path / name)


def write_boastful_files(folder, write):
    """Tiny files whose headers claim tens of gigabytes."""
    Image.fromarray(NOISE[0]).save(folder / "a.png")
    png = bytearray((folder / "a.png").read_bytes())
    png[16:24] = struct.pack(">II", 100_000, 100_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (folder / "a.png").write_bytes(png)

    Image.fromarray(NOISE[0]).save(folder / "a.jpg")
    jpeg = (folder / "a.jpg").read_bytes()
    (folder / "a.jpg").write_bytes(jpeg.replace(struct.pack(">HH", 60, 70), b"\xfd\xe8" * 2))

    for name, compression in (("raw.tif", None), ("zipped.tif", "zlib")):
        tifffile.imwrite(folder / name, NOISE[0], metadata=None, compression=compression)
        with tifffile.TiffFile(folder / name, mode="r+") as tiff:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                tiff.pages[0].tags[tag].overwrite(150_000)
    sparse = {"tiled": True, "blockxsize": 8192, "blockysize": 8192, "sparse_ok": True}
    size = (400_000, 400_000, 1)
    rasterio.open(
        folder / "geo.tif", "w", "GTiff", *size, dtype="uint8", **write.utm, **sparse
    ).close()

    header = nibabel.Nifti1Header()
    header.set_data_shape((3000, 3000, 3000))
    (folder / "a.nii").write_bytes(header.binaryblock + bytes(99))
    (folder / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(99)))

    with (folder / "a.npy").open("wb") as file:
        claim = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, claim)

    for name, claim in {
        "wide.dcm": {"Rows": 65_000, "Columns": 65_000},
        "long.dcm": {"NumberOfFrames": 10**9},
    }.items():
        dataset = pydicom.dcmread(write.dicom(folder / name, NOISE[0], pydicom.uid.RLELossless))
        dataset.update(claim)
        dataset.save_as(folder / name)


def test_boastful_headers_are_refused_under_a_memory_cap(tmp_path, write):
    write_boastful_files(tmp_path, write)
    script = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
from entroseg.cli import main
for name in sys.argv[1:]:
    try:
        main(["segment", name, "-o", "out"])
    except SystemExit as exit:
        assert exit.code == 1
"""
    names = sorted(path.name for path in tmp_path.iterdir())
    run = [sys.executable, "-c", script, *names]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    errors = subprocess.run(
        run, cwd=tmp_path, env=environment, capture_output=True, text=True
    ).stderr
    assert len(errors.splitlines()) == len(names), errors
    for name, line in zip(names, errors.splitlines(), strict=True):
        assert re.match(f"Error: {name}: .*(the limit is|is truncated)", line)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("mode", ["L", "P"])
def test_a_png_with_fewer_rows_than_its_header_claims(tmp_path, mode):
    Image.fromarray(NOISE[0]).convert(mode).save(tmp_path / "a.png")
    png = bytearray((tmp_path / "a.png").read_bytes())
    png[20:24] = struct.pack(">I", 90)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    with pytest.raises(InputError, match="truncated"):
        read_image(tmp_path / "a.png")

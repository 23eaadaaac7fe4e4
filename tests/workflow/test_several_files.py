"""Samples that are a part of one file, or are made of many."""

import json

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
import zarr
from PIL import Image

pytestmark = pytest.mark.slow

VOLUME = np.repeat([60, 180], 12) + np.random.default_rng(0).integers(0, 20, (4, 20, 24))
VOLUME = VOLUME.astype(np.uint8)
UTM = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 5_700_000)}


def geotiff(path, plane):
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(path, "w", "GTiff", 24, 20, 1, dtype="uint8", **UTM) as dataset:
        dataset.write(plane, 1)


def test_pages_frames_and_stores_are_samples_of_a_folder(project):
    project.image("scan-page1.png")
    first, *others = map(Image.fromarray, (VOLUME[0], VOLUME[1, :12]))
    first.save(project.images / "scan.tif", save_all=True, append_images=others)
    tifffile.imwrite(project.images / "film.tif", VOLUME[:2], imagej=True, metadata={"axes": "TYX"})
    zarr.create_array(project.images / "store.zarr", data=VOLUME)
    project.run("--classes", 2, "--", "labels", "batch")
    assert {name: int(row["pixels"]) for name, row in project.summary().items()} == {
        "film-frame1": 480,
        "film-frame2": 480,
        "scan-page1": 4096,
        "scan.tif-page1": 480,
        "scan-page2": 288,
        "store": 1920,
    }
    # Installing the extra must not outdate the results that never needed it.
    records = (project.out / "provenance/samples").glob("*.json")
    assert [r.stem for r in records if "zarr" in json.loads(r.read_text())["versions"]] == ["store"]


def test_an_edit_to_one_slice_chunk_band_or_source_redoes_that_sample(project):
    (project.images / "slices").mkdir(parents=True)
    for at, plane in enumerate(VOLUME):
        Image.fromarray(plane).save(project.images / f"slices/{at}.png")
        geotiff(project.images / f"bands/B{at}.tif", plane)
    store = zarr.create_array(project.images / "store.zarr", data=VOLUME, chunks=(2, 10, 12))
    geotiff(project.root / "tiles/a.tif", VOLUME[0])
    rasterio.shutil.copy(project.root / "tiles/a.tif", project.images / "mosaic.vrt", driver="VRT")
    options = ("--classes", 2, "--stack-folders")
    assert project.redone(*options) == {"slices", "bands", "store", "mosaic", "summaries"}

    Image.fromarray(VOLUME[0]).save(project.images / "slices/3.png")
    geotiff(project.root / "tiles/a.tif", VOLUME[1])
    assert project.redone(*options) == {"slices", "mosaic", "summaries"}
    store[3, 15, 20] += 1
    geotiff(project.images / "bands/B2.tif", VOLUME[2, ::-1])
    assert project.redone(*options) == {"store", "bands", "summaries"}

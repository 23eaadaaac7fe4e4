"""The manual's examples run, and give what it says that they give."""

import json
import runpy
import shlex
import subprocess
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely
import skimage.data
import tifffile
from PIL import Image

from entroseg.cli import main
from entroseg.synthesis.degrade import gaussian_noise, speckle
from entroseg.synthesis.regions import parcels, random_regions

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLES = runpy.run_path(str(ROOT / "docs/examples.py"))
blocks, run_examples = EXAMPLES["blocks"], EXAMPLES["run_examples"]


@pytest.fixture
def folder(tmp_path):
    """Small stand-ins for the files that the examples suppose a user to have."""

    def save_map(name, *bands):
        place = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)}
        size = {"height": 96, "width": 96, "count": len(bands), "dtype": bands[0].dtype}
        with rasterio.open(tmp_path / name, "w", **size, **place) as file:
            file.write(np.stack(bands))

    covers, swath = parcels((96, 96), 4, 8), np.arange(96) > 9
    save_map("scene.tif", *(gaussian_noise((covers + band) % 4, 0.3, band) for band in range(5)))
    save_map("zones.tif", (covers + 1) * (np.arange(96) % 8 == 0))
    save_map("survey.tif", np.where(np.arange(96) % 8 == 4, covers + 1, 255))
    for seed, name in enumerate(["sentinel1.tif", "sentinel1-later.tif"]):
        save_map(name, speckle(np.where(covers > seed, 0.1, 0.01), 4, seed) * swath)
    brain = np.pad(np.ones((20, 20, 20), np.uint8), 2)
    head = gaussian_noise(40.0 * (random_regions(brain.shape, 3, 4) + brain), 5)
    for name, voxels in {"t1.nii.gz": head, "brain.nii.gz": brain}.items():
        nibabel.Nifti1Image(voxels, np.diag([2.0, 1, 1, 1])).to_filename(tmp_path / name)
    (tmp_path / "scans").mkdir()
    Image.fromarray(skimage.data.page()).save(tmp_path / "scans/letter.png")
    return tmp_path


def summary(result):
    return json.loads((result / "summary.json").read_text())


def test_the_readme(folder):
    run_examples(ROOT / "README.md", folder)
    assert (folder / "result/labels.tif").exists() and (folder / "batch/report.html").exists()


def test_the_library_page(folder):
    run_examples(ROOT / "docs/library.md", folder)
    assert summary(folder / "result")["n_classes"] == 4


def test_the_teaching_guide(tmp_path):
    run_examples(ROOT / "docs/guides/teaching.md", tmp_path)
    assert (tmp_path / "coins/zones/coins.png").exists()


def test_the_tutorial(tmp_path):
    run_examples(ROOT / "docs/guides/tutorial.md", tmp_path)
    april, page = summary(tmp_path / "april"), summary(tmp_path / "page")
    assert april["n_classes"] == 4 and april["truth"]["accuracy"] > 0.97
    assert page["n_classes"] == 2 and page["model"]["shading"]
    brightest = pd.read_csv(tmp_path / "season/summary.csv", index_col="name")["fraction_4"]
    assert brightest["august"] < 0.005 < 0.1 < brightest["april"]
    assert all((tmp_path / made).exists() for made in EXAMPLES["PICTURES"].values())


def test_the_guides(folder):
    for guide in ("radar", "multispectral", "mri", "microscopy", "documents", "cluster"):
        run_examples(ROOT / f"docs/guides/{guide}.md", folder)
    assert summary(folder / "flood")["model"]["scale"] == "log"
    assert sorted(summary(folder / "trained")["zone_labels"]) == [1, 2, 3, 4]
    assert sum(row["volume_mm3"] for row in summary(folder / "tissues")["classes"]) == 2 * 20**3
    assert 0.7 < np.mean(Image.open(folder / "pages/samples/letter/bitonal.png")) < 0.95


def test_the_guides_to_objects(tmp_path):
    def balls(shape, *centres):
        places = np.moveaxis(np.indices(shape), 0, -1)
        return np.min([np.linalg.norm(places - at, axis=-1) for at in centres], axis=0) < 7

    nuclei = balls((48, 48), (15, 15), (18, 27), (36, 30))
    channels = np.float32([gaussian_noise(nuclei * level, 3, 0) for level in (90, 20)])
    names = {"axes": "CYX", "Labels": ["DAPI", "GFP"]}
    tifffile.imwrite(tmp_path / "field.tif", channels, imagej=True, metadata=names)
    (tmp_path / "slices").mkdir()
    rock = gaussian_noise(150 - 90 * balls((32,) * 3, (12, 10, 10), (18, 19, 15)), 5)
    for number, plane in enumerate(rock):
        Image.fromarray(plane.astype(np.uint8)).save(tmp_path / f"slices/{number:02}.png")
    for guide in ("nuclei", "pores"):
        run_examples(ROOT / f"docs/guides/{guide}.md", tmp_path)
    assert [row["regions"] for row in summary(tmp_path / "nuclei")["regions"]] == [1, 3]
    assert [row["regions"] for row in summary(tmp_path / "rock")["regions"]] == [2, 1]


def test_the_guide_to_stain(tmp_path):
    colours = np.array([(240, 240, 240), (150, 150, 210), (130, 80, 50)])
    for number, edge in ((2, 32), (1, 52)):
        kinds = np.digitize(np.indices((64, 64))[1], (16, edge))
        slide = gaussian_noise(colours[kinds], 3, number).astype(np.uint8)
        Image.fromarray(slide).save(tmp_path / f"slide{number}.png")
    strokes = (kinds + 1) * (np.arange(64) % 8 == 0)[:, None]
    Image.fromarray(strokes.astype(np.uint8)).save(tmp_path / "strokes.png")
    run_examples(ROOT / "docs/guides/stain.md", tmp_path)
    shares = pd.read_csv(tmp_path / "stained-share.csv")["stained"]
    assert shares.tolist() == pytest.approx([1 / 4, 2 / 3], abs=0.03)


def test_the_guide_to_change(folder):
    with rasterio.open(folder / "scene.tif") as file:
        profile, bands, covers = file.profile, file.read(), parcels((96, 96), 4, 8)
    bands[:, covers == 0] = np.resize(bands[:, covers == 1].T, (np.sum(covers == 0), 5)).T
    with rasterio.open(folder / "later.tif", "w", **profile) as file:
        file.write(bands)
    run_examples(ROOT / "docs/guides/change.md", folder)
    moves = pd.read_csv(folder / "years/change/change.csv", index_col="value")["pixels"]
    assert moves[1002] == pytest.approx(np.sum(covers == 0), rel=0.1)


def test_the_guide_to_areas(folder):
    rows, columns = np.random.default_rng(0).integers(0, 96, (2, 300))
    points = shapely.to_wkb(shapely.points(5e5 + 10 * columns + 5, 5e6 - 10 * rows - 5))
    covers, how = parcels((96, 96), 4, 8), {"crs": "EPSG:32631", "geometry_type": "Point"}
    pyogrio.raw.write(
        folder / "checked.gpkg", points, [covers[rows, columns] + 1], ["class"], **how
    )
    run_examples(ROOT / "docs/guides/areas.md", folder)
    assert pyogrio.read_info(folder / "points.gpkg")["features"] == 500
    areas = pd.read_csv(folder / "report/areas.csv")["area"]
    assert areas.tolist() == pytest.approx(100 * np.bincount(covers.ravel()), rel=0.1)


def test_the_zones_page(folder):
    run_examples(ROOT / "docs/zones.md", folder)
    assert summary(folder / "trained")["truth"]["accuracy"] > 0.97
    assert summary(folder / "better")["model"]["corrections"] == 1
    with rasterio.open(folder / "better/labels.tif") as file:
        assert (file.read(1) == parcels((96, 96), 4, 8) + 1).mean() > 0.97


def test_the_finishing_page(folder):
    rows, columns = np.mgrid[2:96:5, 2:96:5].reshape(2, -1)
    names = np.array(["water", "wheat", "forest", "maize"], object)
    covers = names[parcels((96, 96), 4, 8)[rows, columns]]
    points = shapely.points(5e5 + 10 * columns + 5, 5e6 - 10 * rows - 5)
    fields = shapely.buffer(points[::2], 6)
    for name, shapes, first in (("fields.gpkg", fields, 0), ("visits.geojson", points[1::2], 1)):
        how = {"crs": "EPSG:32631", "geometry_type": shapes[0].geom_type}
        wkb = shapely.to_wkb(shapes)
        pyogrio.raw.write(folder / name, wkb, [covers[first::2]], ["cover"], **how)
    run_examples(ROOT / "docs/finishing.md", folder)
    assert [row["name"] for row in summary(folder / "named")["classes"]][1] == "crops"
    assert summary(folder / "map")["truth"]["accuracy"] > 0.9
    assert (folder / "saved/regions.gpkg").exists()


def test_an_example_that_prints_something_else_fails(tmp_path):
    (tmp_path / "page.md").write_text("```python\nprint(1 + 1)  # 3\n```\n")
    with pytest.raises(subprocess.CalledProcessError):
        run_examples(tmp_path / "page.md", tmp_path)


def test_every_command_in_the_manual_parses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").touch()
    lines = [line for page in PAGES for _, text in blocks(page) for line in text.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("entroseg ")]
    assert len(commands) > 30
    for _, name, *arguments in commands:
        assert main.get_command(None, name).make_context(name, arguments).params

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
from PIL import Image

from entroseg.cli import main
from entroseg.synthesis.degrade import gaussian_noise, speckle
from entroseg.synthesis.regions import parcels, random_regions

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
    assert 0.7 < np.mean(Image.open(folder / "letter-ink.png")) < 0.95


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

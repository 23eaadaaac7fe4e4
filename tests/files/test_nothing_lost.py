"""No input or user's file is replaced, and nothing of an earlier result is left to mislead."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely
import tifffile

import entroseg
from entroseg import InputError, read_image
from entroseg.io.tables.writer import csv_text


@pytest.fixture
def scene(command, write, stripes):
    write.geotiff("a.tif", stripes[0])


def test_a_stage_replaces_only_its_own_output(command, scene, stripes):
    Path("slices").mkdir()
    for number in range(3):
        command(f"filter a.tif -o slices/s{number}.tif --name median3")
    command("filter a.tif -o slices/s0.tif --name median5")
    assert "is an input" in command("threshold slices -o slices/s1.tif", 1).output
    tifffile.imwrite("mine.tif", stripes[1])
    assert "not a file that entroseg wrote" in command("threshold a.tif -o mine.tif", 1).output
    assert (tifffile.imread("mine.tif") == stripes[1]).all()
    Path("mine.csv").write_text("plot,yield\n1,4\n")
    command("threshold a.tif -o t.tif --table mine.csv", 1)
    assert Path("mine.csv").read_text() == "plot,yield\n1,4\n"
    for _ in range(2):
        command("threshold a.tif -o t.tif --table t.csv")


@pytest.mark.parametrize("opened", [str, read_image])
def test_save_keeps_the_file_that_was_segmented(command, scene, opened):
    command("segment a.tif -o out --bias-field")
    with pytest.raises(InputError, match="is an input"):
        entroseg.segment(opened("out/corrected.tif"), 3).save("out")
    assert Path("out/corrected.tif").exists()


def test_a_model_replaces_only_a_model(scene):
    model = entroseg.segment("a.tif", 3).model
    model.save("m.json")
    model.save("m.json")
    with pytest.raises(InputError, match="not a saved model"):
        model.save("a.tif")


@pytest.mark.parametrize(
    "line", ["segment a.tif -o out --legend l.csv --classes 3", "threshold a.tif -o out/labels.tif"]
)
def test_what_a_gis_left_neither_blocks_a_rerun_nor_outlives_it(command, scene, line):
    Path("l.csv").write_text("label,name\n1,a\n2,b\n3,c\n")
    command(line)
    with rasterio.Env(TIFF_USE_OVR=True), rasterio.open("out/labels.tif") as file:
        file.stats()
    Path("out/labels.tif.ovr").write_bytes(Path("a.tif").read_bytes())
    Path("out/labels.qml").write_text("a style")
    assert "STATISTICS" in Path("out/labels.tif.aux.xml").read_text()
    command(line)
    assert not Path("out/labels.tif.ovr").exists() and Path("out/labels.qml").exists()
    assert not any("STATISTICS" in each.read_text() for each in Path("out").glob("*.xml"))


def test_a_number_with_a_sign_is_no_formula():
    table = pd.DataFrame({"note": ["-20", "+1,5", "-2+3", "=1"]}, dtype=object)
    assert csv_text(table).split() == ["note", "-20", '"+1,5"', "'-2+3", "'=1"]


def test_polygons_that_cannot_be_written_end_in_a_message(command, scene, monkeypatch):
    def fail(*_, **__):
        raise pyogrio.errors.DataLayerError("Failed to commit transaction")

    monkeypatch.setattr(pyogrio.raw, "write", fail)
    assert "could not be written" in command("segment a.tif -o out --polygons", 1).output
    assert not Path("out").exists()


def test_regions_written_in_parts_are_those_written_at_once(command, write, monkeypatch):
    cells = np.random.default_rng(0).integers(0, 3, (20, 20))
    write.geotiff("a.tif", (60 * np.kron(cells, np.ones((3, 3)))).astype("u1"))
    line = "--classes 3 --beta 0.1 --texture off --min-size 10 --regions --polygons"
    command(f"segment a.tif -o whole {line}")
    monkeypatch.setattr("entroseg.finishing.regions._TILE", {2: 16})
    monkeypatch.setattr("entroseg.results.regions._ROWS_AT_ONCE", 7)
    monkeypatch.setattr("entroseg.finishing.workspace._FILE_BYTES", 1 << 16)
    command(f"segment a.tif -o parts {line} --memory 1M")
    assert Path("parts/regions.csv").read_text() == Path("whole/regions.csv").read_text()

    def outlines(folder):
        _, _, shapes, (numbers, *_) = pyogrio.raw.read(f"{folder}/regions.gpkg")
        return shapely.from_wkb(shapes)[np.argsort(numbers)]

    assert (
        len(outlines("whole")) > 30 and shapely.equals(outlines("whole"), outlines("parts")).all()
    )

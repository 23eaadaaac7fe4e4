"""Zones and saved models through the command: kept paint, corrections, and bands by name."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import entroseg
from entroseg.io.read import read_labels
from entroseg.steps.request import Inputs
from entroseg.steps.segment_in_parts import assemble_stage, fit_stage, label_stage


def labels(folder="out"):
    return read_labels(f"{folder}/labels.tif").pixels


def test_paint_is_kept_by_the_command_and_by_a_cluster_s_stages(command, write, stripes):
    image, truth = stripes
    zones = truth * (np.arange(64) < 8)[:, None]
    zones[40, 3] = 3
    write.geotiff("a.tif", image)
    write.geotiff("zones.tif", zones)
    command("segment a.tif -o out --zones zones.tif --tile-size 32")
    assert labels()[40, 3] == 3
    command("segment a.tif -o again --model out/model.json --trained-on zones.tif")
    assert_array_equal(labels("again"), labels())
    inputs = Inputs(image="a.tif", zones="zones.tif")
    fit_stage(inputs, "fitted", entroseg.Settings(tile_size=32))
    for part in (0, 1):
        label_stage(inputs, "fitted", f"part{part}", part, 2)
    assemble_stage(inputs, "fitted", ["part0", "part1"], "staged")
    assert_array_equal(labels("staged"), labels())


def test_zones_correct_a_model_of_release_0_1(command, write):
    stored = Path(__file__).parents[1] / "stored/0.1/model.json"
    model = entroseg.load_model(stored)
    levels = model.predictor.cut.classifier.densities.means[:, 0] / model.features.projection[0, 0]
    levels += model.features.centre
    image = np.tile(np.repeat([levels[0], levels[-1], 2 * levels[-1] - levels[0]], 32), (64, 1))
    write.geotiff("a.tif", image + np.random.default_rng(0).normal(0, 2, image.shape))
    zones = np.zeros(image.shape, np.uint8)
    zones[10:13, 70:90] = 20
    write.geotiff("zones.tif", zones)
    Path("old.json").write_bytes(stored.read_bytes())
    command("segment a.tif -o out --model old.json --zones zones.tif")
    command("segment a.tif -o again --model out/model.json")
    for folder in ("out", "again"):
        assert labels(folder)[50, [10, 45, 80]].tolist() == [1, model.n_classes, 20]


@pytest.fixture
def scene(command, write, stripes):
    """Writes the stripes in two unlike bands, under the given names and in the given order."""
    bands = np.stack([stripes[0], 255 - np.roll(stripes[0], 5, axis=0)])

    def save(path, names, order=(0, 1)):
        write.geotiff(path, bands[list(order)], edit=lambda f: setattr(f, "descriptions", names))

    save("a.tif", ("VV", "VH"))
    save("swapped.tif", ("vh", "vv"), (1, 0))
    save("other.tif", ("HH", "HV"))
    return stripes[1]


def test_a_model_finds_its_bands_by_name(command, scene):
    command("segment a.tif -o out --classes 3")
    command("segment swapped.tif -o swapped --model out/model.json")
    assert_array_equal(labels("swapped"), labels())
    said = command("segment other.tif -o no --model out/model.json", 1).output
    assert "other.tif" in said and "HH, HV" in said and "VV, VH" in said
    command("segment other.tif -o meant --model out/model.json --bands 1,2")
    assert_array_equal(labels("meant"), labels())
    model = entroseg.segment("a.tif", 3).model
    assert_array_equal(model.apply("swapped.tif").labels, labels())
    with pytest.raises(entroseg.InputError, match="HH, HV"):
        model.apply("other.tif")


def test_a_shared_fit_lines_the_bands_up(command, scene):
    with pytest.raises(entroseg.InputError, match=r"other\.tif: Its bands are HH, HV"):
        entroseg.fit(["a.tif", "swapped.tif", "other.tif"], 3)
    entroseg.fit(["a.tif", "swapped.tif"], 3).save("model.json")
    assert json.loads(Path("model.json").read_text())["profile"]["names"] == ["VV", "VH"]
    command("segment swapped.tif -o out --model model.json")
    assert (labels() == scene).mean() > 0.99


def test_the_command_names_an_image_in_other_units(command, write, stripes):
    write.geotiff("a.tif", stripes[0])
    write.geotiff("b.tif", stripes[0] / 255)
    command("segment a.tif -o out --classes 3")
    assert "a gain of 255" in command("segment b.tif -o adapted --model out/model.json").output
    said = command("segment b.tif -o no --model out/model.json --adapt off", 1).output
    assert "b.tif: The image fits none" in said and not Path("no/labels.tif").exists()

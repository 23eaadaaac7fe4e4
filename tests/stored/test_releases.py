"""What `write.py` stored of each release still opens. Release 0.1's files have their own tests."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import entroseg
from entroseg.cli import main
from entroseg.io.read import read_labels
from entroseg.pipeline.config import load_config, read_yaml
from entroseg.pipeline.samples import gather_samples

STORED = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in STORED.glob("*/result"))
MODELS = [str(path.relative_to(STORED)) for path in sorted(STORED.glob("*/models/*.npz"))]


def test_this_release_is_stored():
    assert entroseg.__version__.rpartition(".")[0] in RELEASES


@pytest.mark.parametrize("labels", MODELS)
def test_a_model_gives_the_labels_that_it_gave(labels, tmp_path):
    path = STORED / labels
    entroseg.load_model(path.with_suffix(".json")).save(tmp_path / "again.json")
    result = entroseg.load_model(tmp_path / "again.json").apply(path.with_suffix(".tif"))
    assert (result.labels == np.load(path)["labels"]).mean() > 0.999


@pytest.mark.parametrize("release", RELEASES)
def test_the_config_and_its_sheet_keep_their_meaning(release):
    folder = STORED / release
    config = load_config(read_yaml(folder / "config.yaml"), folder=folder)
    named, bands = gather_samples(config).values()
    assert (named.settings.solver, named.settings.texture) == ("icm", "on")
    assert named.inputs.legend == folder / "result/classes.csv"
    assert named.extras.regions and named.extras.polygons
    assert (bands.inputs.bands, bands.inputs.spacing) == ((3, 1), (0.5, 0.5))
    assert (bands.settings.classes, bands.settings.texture) == (3, "off")
    assert bands.extras.min_size == "2mm2"


@pytest.mark.parametrize("release", RELEASES)
def test_a_result_is_known_as_ours_and_its_model_makes_it_again(release, tmp_path):
    stored, out = STORED / release / "result", tmp_path / "result"
    shutil.copytree(stored, out)
    words = [stored.parent / "models/plain.tif", "-o", out, "--model", stored / "model.json"]
    done = CliRunner().invoke(main, ["segment", *map(str, words)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    assert "3 classes, as asked" in done.output and "merges the classes into 2" in done.output
    before, after = (read_labels(folder / "labels.tif").pixels for folder in (stored, out))
    assert (before == after).mean() > 0.999
    classes = pd.read_csv(out / "classes.csv")
    assert (classes["name"].tolist(), classes["colour"][0]) == (["water", "land"], "#0000ff")

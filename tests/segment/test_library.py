"""The public names: their types, their examples, and the one path that they share with commands."""

import doctest
import inspect
import json
import sys
from collections import Counter
from dataclasses import dataclass, replace
from typing import get_type_hints

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import entroseg
from entroseg import InputError, fit, load_model, segment
from entroseg.features.context.kinds import KINDS, Kind
from entroseg.fitting import arguments
from entroseg.io.read import read_labels
from entroseg.prediction.bias_correction import Overview
from entroseg.prediction.labelling import Labelling
from entroseg.prediction.predictor import Ending, Halo, Predictor, Smoothing
from entroseg.prediction.storage import PREDICTORS
from entroseg.schema import fields_of
from entroseg.settings import Extras, ExtrasKeywords, Settings, SettingsKeywords
from entroseg.steps.request import Inputs
from entroseg.steps.segment_image import segment_image


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", entroseg.__all__)
def test_a_public_name_has_an_example_that_runs(name, set_threads):
    public = getattr(entroseg, name)
    text = inspect.getdoc(public)
    if inspect.isfunction(public):
        assert "Parameters\n---" in text
        assert [each for each in inspect.signature(public).parameters if each not in text] == []
        assert "Returns\n---" in text or public.__annotations__["return"] is None
    test = doctest.DocTestParser().get_doctest(text, {}, name, None, None)
    outcome = doctest.DocTestRunner().run(test)
    assert outcome.attempted > 0 and outcome.failed == 0


@pytest.mark.parametrize(
    ("schema", "keywords"), [(Settings, SettingsKeywords), (Extras, ExtrasKeywords)]
)
def test_the_typed_keywords_are_the_fields(schema, keywords):
    fields = {name: hint for name, hint in get_type_hints(schema).items() if name != "classes"}
    assert get_type_hints(keywords) == fields
    assert list(fields_of(keywords)) == list(fields)


@pytest.mark.slow
def test_mypy_catches_a_misspelt_name_and_setting(tmp_path):
    api = pytest.importorskip("mypy.api")
    program = """import entroseg
result: entroseg.Segmentation = entroseg.segment("a.tif", 3, beta=1.0, shading="off")
model: entroseg.Model = entroseg.fit(["a.tif", "b.tif"], zones=["z.tif", None])
model.apply(result.labels).save("out", polygons=True)
entroseg.segmnet("a.tif")
entroseg.segment("a.tif", bta=1.0)
entroseg.segment("a.tif", shading="of")
result.save("out", polygon=True)
"""
    report = api.run(["--python-executable", sys.executable, "-c", program])[0]
    assert {line.split(":")[1] for line in report.splitlines() if ": error" in line} == set("5678")


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        (lambda image: segment(image, bta=1), "beta"),
        (lambda image: segment(image, chanel_axis=0), "channel_axis"),
        (lambda image: fit([image], mask=[None]), "masks"),
        (lambda image: Settings(Shading="on"), "shading"),
        (lambda image: segment(image, 3).save("out", polygon=True), "polygons"),
    ],
)
def test_a_misspelt_setting_suggests_the_right_one(bands, call, meant):
    with pytest.raises(InputError, match=f"Did you mean `{meant}`"):
        call(bands)


def test_one_model_is_fitted_to_arrays_and_files(bands, truth):
    half = bands.shape[1] // 2
    np.save("right.npy", bands[:, half:])
    spoilt = bands[:, :half].copy()
    spoilt[:20] = 900
    model = fit([spoilt, "right.npy"], masks=[spoilt < 900, None])
    assert (model.apply(bands).labels == truth).mean() > 0.99
    zones = np.where(np.indices(truth.shape)[0] % 16 == 0, 10 * truth, 0)
    taught = fit([bands, "right.npy"], zones=[zones, None])
    assert (taught.apply(bands).labels == 10 * truth).mean() > 0.99


def test_fit_refuses_what_is_no_list_or_one_of_another_length(bands):
    with pytest.raises(InputError, match="`images` must be a list"):
        fit(bands)
    with pytest.raises(InputError, match="2 images, but `zones` lists 1"):
        fit([bands, bands], zones=[None])


@pytest.mark.parametrize("through", ["library", "step"])
@pytest.mark.parametrize("zones", [None, "zones.npy"])
def test_a_file_is_labelled_once_and_its_field_is_fitted_once(
    bands, truth, monkeypatch, through, zones
):
    calls = Counter()
    for owner, name in ((Labelling, "solve"), (Overview, "fit")):

        def counted(*given, name=name, real=getattr(owner, name)):  # noqa: B008
            calls[name] += 1
            return real(*given)

        monkeypatch.setattr(owner, name, counted)
    monkeypatch.setattr("entroseg.sampling.orientation._MOST_VALUES", 0)  # As in a large image.
    np.save("a.npy", bands + np.linspace(0, 40, len(bands))[:, None])
    np.save("zones.npy", np.where(np.indices(truth.shape)[0] % 16 == 0, truth, 0))
    if through == "library":
        segment("a.npy", zones=zones, shading="on").save("out", memberships=True)
    else:
        extras = Extras(memberships=True)
        segment_image(Inputs(image="a.npy", zones=zones), "out", Settings(shading="on"), extras)
    assert calls == {"solve": 1, "fit": 1}
    assert pd.read_csv("out/trace.csv")["iteration"].max() == 5


def test_a_large_file_is_saved_by_tiles_as_the_command_saves_it(bands, monkeypatch, tmp_path):
    monkeypatch.setattr(arguments, "_LOADED_BYTES", 0)
    np.save("a.npy", bands)
    result = segment("a.npy", tile_size=32)
    result.save("ours", uncertainty=True, min_size=5)
    assert "labels" not in vars(result)
    extras = Extras(uncertainty=True, min_size=5)
    theirs = segment_image(Inputs(image="a.npy"), "theirs", Settings(tile_size=32), extras)
    assert json.loads((tmp_path / "ours/summary.json").read_text()) == theirs
    np.save("a.npy", bands[::-1])
    with pytest.raises(InputError, match=r"a\.npy was changed"):
        _ = result.labels


def test_a_result_outlives_a_small_file(bands, truth, tmp_path):
    np.save("a.npy", bands)
    result = segment("a.npy")
    (tmp_path / "a.npy").unlink()
    result.save("out")
    assert_array_equal(read_labels("out/labels.tif").pixels, result.labels)
    assert (result.labels == truth).mean() > 0.99


def test_annealing_stops_when_the_entropies_settle(bands):
    full, stopped = (segment(bands, solver="anneal", stop=s) for s in ("converged", "entropy"))
    assert full.settled_at is None
    assert stopped.settled_at == stopped.trace["iteration"].max() < full.trace["iteration"].max()
    assert (stopped.labels == full.labels).mean() > 0.995


def test_a_new_kind_of_feature_needs_one_entry(monkeypatch, bands, truth):
    class Squares(Kind):
        def counts(self, features, directions):
            return 1, 0

        def on_pixels(self, work, out):
            out[:] = work.near[:1, *work.inner] ** 2

    zones = np.where(np.indices(truth.shape)[0] % 16 == 0, truth, 0)
    before = fit([bands], zones=[zones])
    monkeypatch.setitem(KINDS, "squares", Squares())
    fit([bands], zones=[zones]).save("model.json")
    models = before, load_model("model.json")
    old, new = (
        model.predictor.pixel_classifier.regressions[0].weights.shape[1] for model in models
    )
    assert new == old + 1
    assert all((model.apply(bands).labels == truth).mean() > 0.99 for model in models)


@dataclass(frozen=True)
class Threshold(Predictor):
    level: float
    smoothing = Smoothing("icm", 0.0, 0)
    ending = Ending(True, "it is a threshold", ())
    needs_volume = False

    def __len__(self):
        return 2

    def halo(self, axes):
        return Halo(0)

    def costs(self, image, tile):
        above = tile.pixels[0] > self.level
        return np.stack([above, ~above], dtype=np.float32)

    def bytes_per_pixel(self, features):
        return 0

    def summary(self):
        return {}

    def faults(self, features, n_bands):
        yield from ()


def test_a_new_kind_of_model_needs_one_entry(monkeypatch, bands):
    monkeypatch.setitem(PREDICTORS, "threshold", Threshold)
    replace(fit([bands]), predictor=Threshold(100)).save("model.json")
    assert_array_equal(load_model("model.json").apply(bands).labels, 1 + (bands > 100))

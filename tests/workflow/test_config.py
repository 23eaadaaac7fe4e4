import pytest

from entroseg.errors import InputError
from entroseg.pipeline.config import load_config, read_yaml, save_config
from entroseg.pipeline.home import HOME
from entroseg.pipeline.launch import configure
from entroseg.schema import fields_of
from entroseg.settings import Extras, Settings
from entroseg.steps.request import Inputs


def from_text(folder, text, **options):
    (folder / "mine.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
    return configure(folder / "mine.yaml", options)


def test_config_yaml_lists_every_field_with_its_default():
    listed, config = read_yaml(HOME / "config.yaml"), load_config({})
    assert set(listed["segmentation"]) == set(fields_of(Settings))
    assert set(listed["extras"]) == set(fields_of(Extras))
    assert {"image", *listed["inputs"]} == set(fields_of(Inputs))
    assert (config.segmentation, config.extras) == (Settings(), Extras())
    assert Inputs(image=HOME, **config.inputs) == Inputs(image=HOME)


def test_the_docs_list_every_key_of_a_batch():
    page, listed = (HOME / "docs/config.md").read_text(), read_yaml(HOME / "config.yaml")
    keys = [
        key
        for name in ("batch", "inputs", "segmentation", "extras", "experiments")
        for key in listed[name]
    ]
    assert [key for key in [*listed, *keys] if f"`{key}`" not in page] == []


@pytest.mark.parametrize(
    "text",
    [
        "segmentation:\n  beta: 0.001\n  shading: 'off'\n  tile_size: 64\n",
        "segmentation:\n  beta: 1e-3\n  shading: off\n  tile_size: '64'\nextras:\n",
        "Segmentation:\r\n  Beta: 0,001\r\n  Shading: OFF\r\n  Tile-size: 64.0\r\n",
        "# é\nsegmentation: {beta: .001, shading: no, tile size: 64}".encode("utf-16"),
        "# é\nsegmentation: {beta: .001, shading: no, tile_size: 64}".encode("utf-8-sig"),
    ],
)
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, text):
    expected = Settings(beta=0.001, shading="off", tile_size=64)
    assert from_text(tmp_path, text).segmentation == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("segmentation: {betta: 1}", "`betta`. Did you mean `beta`?"),
        ("betta: 1", "Did you mean `beta` under `segmentation:`"),
        ("segmentaton: {}", "Did you mean `segmentation`"),
        ("segmentation: {beta: -1}", "`beta` must be"),
        ("segmentation: {classes: true}", "`classes` must be"),
        ("segmentation: 3", "under `segmentation`"),
        ("segmentation:\n  seed: 1\n  seed: 2", "line 3: `seed` is set twice"),
        ("segmentation:\n\tseed: 1", "line 2"),
        ("batch: {memory: lots}", "not an amount of memory"),
        ("extras: {studies: [filter]}", "filters, schedules"),
        ("experiments: {filters: [../up]}", "cannot be part of a path"),
        ("version: 2", "reads version 1"),
        ("- a\n- b", "key: value"),
        ("samples: !!python/object/apply:os.getcwd []", "line 1"),
    ],
)
def test_a_bad_config_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        from_text(tmp_path, text)


def test_options_override_the_file_and_paths_start_beside_it(tmp_path):
    text = "samples: scans\noutput: out\ninputs: {mask: m.png}\nsegmentation: {classes: 4, seed: 1}"
    config = from_text(tmp_path, text, segmentation={"classes": 2})
    assert config.segmentation == Settings(classes=2, seed=1)
    assert (config.samples, config.output) == ([tmp_path / "scans"], tmp_path / "out")
    assert config.inputs["mask"] == tmp_path / "m.png"


def test_the_saved_config_gives_the_same_run(tmp_path):
    text = "samples: scans\nsegmentation: {shading: on}\nextras: {studies: filters}"
    config = from_text(tmp_path, text, output=tmp_path)
    save_config(config)
    assert configure(tmp_path / "provenance/config.yaml", {"output": tmp_path}) == config


def test_release_0_1s_config_opens():
    config = configure(HOME / "tests/stored/0.1/config.yaml", {})
    assert (config.segmentation.classes, config.segmentation.solver) == (4, "anneal")
    assert config.batch.shared_model and config.extras.studies == ("filters",)
    assert config.inputs["bands"] == (4, 3, 2)

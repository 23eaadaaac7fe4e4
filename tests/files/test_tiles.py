import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import entroseg
from entroseg import fit
from entroseg.compiled.threads import get_threads, set_threads
from entroseg.io.read import open_image, read_labels
from entroseg.io.windows import SCRATCH_MEMORY, RawArray, Scratch
from entroseg.measure.statistics import ClassStatistics
from entroseg.memory import _cgroup_limits, available_memory, parse_bytes
from entroseg.settings import Extras, Settings
from entroseg.source import whole
from entroseg.steps.budget import within_budget
from entroseg.steps.measure_entropy import measure_entropy
from entroseg.steps.request import Inputs
from entroseg.steps.segment_image import segment_image
from entroseg.steps.segment_in_parts import assemble_stage, fit_stage, label_stage
from entroseg.synthesis.regions import random_regions


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def scene(shape):
    truth = random_regions(shape, 3, 6, seed=1)
    return (1000 + 90.0 * truth + np.random.default_rng(2).normal(0, 25, shape)).astype(np.uint16)


@pytest.fixture
def restored_threads():
    threads = get_threads()
    yield
    set_threads(threads)


@pytest.mark.parametrize("shape", [(100, 150), (40, 33, 70)])
def test_jobs_threads_and_budgets_give_the_same_bytes(
    tmp_path, write, cramped, restored_threads, shape
):
    if len(shape) == 2:
        path = write.geotiff(tmp_path / "a.tif", scene(shape), compress="lzw", blockysize=8)
    else:
        path = write.nifti(tmp_path / "a.nii.gz", scene(shape), np.diag([1, 1, 2, 1]))
    inputs, extras = Inputs(image=path), Extras(memberships=True, uncertainty=True)
    settings = Settings(classes=3, tile_size=32, shading="on")
    set_threads(4)
    segment_image(inputs, tmp_path / "roomy", settings, extras, memory=64 << 30)
    segment_image(inputs, tmp_path / "tight", settings, extras, memory=1)
    fit_stage(inputs, tmp_path / "fitted", settings)
    parts = [tmp_path / f"part{part}" for part in range(3)]
    for part, folder in enumerate(parts):
        label_stage(inputs, tmp_path / "fitted", folder, part, 3, extras)
    assemble_stage(inputs, tmp_path / "fitted", parts, tmp_path / "shared", extras)
    assert (
        contents(tmp_path / "roomy")
        == contents(tmp_path / "tight")
        == contents(tmp_path / "shared")
    )

    image = entroseg.read_image(path)
    expected = entroseg.segment(image.pixels, 3, spacing=image.spacing, tile_size=32, shading="on")
    assert_array_equal(
        read_labels(next((tmp_path / "roomy").glob("labels.[tn]i*"))).pixels, expected.labels
    )


@pytest.mark.parametrize(("shape", "connectivity"), [((1030, 1100), 2), ((130, 20, 140), 1)])
def test_entropies_add_up_exactly_from_tiles(tmp_path, shape, connectivity):
    rng = np.random.default_rng(0)
    image = rng.standard_cauchy((*shape, 2))
    labels = np.array([-3, 0, 500, 9])[random_regions(shape, 4, 3, seed=1)]
    labels[-4:, ..., -4:] = 77
    mask = rng.random(shape) > 0.01
    for name, array in {"a": image, "labels": labels, "mask": mask}.items():
        np.save(tmp_path / name, array)
    inputs = Inputs(image=tmp_path / "a.npy", mask=tmp_path / "mask.npy")
    options = {"ignore_label": 9, "connectivity": connectivity}
    tiled = measure_entropy(inputs, tmp_path / "labels.npy", **options)
    assert_array_equal(
        tiled, entroseg.spatial_entropy(image, labels, mask=mask, channel_axis=-1, **options)
    )


def test_statistics_add_up_under_a_large_offset():
    rng = np.random.default_rng(0)
    bands, labels = 1e9 + rng.normal(size=(2, 40, 30)), rng.integers(0, 3, (40, 30), dtype=np.uint8)
    labels[:10][labels[:10] == 2] = 0
    top, bottom = (ClassStatistics.of(bands[:, rows], labels[rows], 3) for rows in np.s_[:10, 10:])
    table = pd.DataFrame((top + bottom).of_band(1))
    for label in (1, 2):
        values = bands[1][labels == label]
        assert_allclose(
            table.iloc[label - 1],
            [values.mean(), values.std(), values.min(), values.max()],
            atol=1e-6,
            rtol=0,
        )
    assert table.iloc[2].isna().all()


def test_a_batchs_model_takes_grey_pictures_among_colour_ones(tmp_path, stripes):
    grey = np.dstack([stripes[0]] * 3)
    np.save(tmp_path / "grey.npy", grey)
    np.save(
        tmp_path / "colour.npy",
        np.dstack([stripes[0], stripes[0][::-1], np.roll(stripes[0], 5, 0)]),
    )
    fit([tmp_path / "grey.npy", tmp_path / "colour.npy"], 3).save(tmp_path / "model.json")
    applied = Inputs(image=tmp_path / "grey.npy", model=tmp_path / "model.json")
    summary = segment_image(applied, tmp_path / "out")
    assert summary == json.loads((tmp_path / "out" / "summary.json").read_text())
    assert (read_labels(tmp_path / "out" / "labels.tif").pixels == stripes[1]).mean() > 0.99


def test_the_budget_decides_the_tiles_in_flight(tmp_path, restored_threads, caplog):
    np.save(tmp_path / "a.npy", np.zeros((1025, 1025), np.uint8))
    set_threads(16)
    in_flight = []
    for memory in ("100M", "1G", "64G"):
        with within_budget(parse_bytes(memory), open_image(tmp_path / "a.npy"), 1024, 100):
            in_flight.append(get_threads())
    assert 1 == in_flight[0] < in_flight[1] < in_flight[2] == get_threads() == 16
    assert "the budget is 100 MiB" in caplog.text


def test_the_default_budget_heeds_slurm_and_control_groups(tmp_path, monkeypatch):
    monkeypatch.delenv("SLURM_MEM_PER_NODE", raising=False)
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "30")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "2")
    assert available_memory() == 60 << 20
    limits = {
        "job/step/memory.max": "max",
        "job/memory.max": "700",
        "memory/old/memory.limit_in_bytes": "900",
    }
    for name, text in (limits | {"self": "3:cpu:/x\n4:memory:/old\n0::/job/step"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _cgroup_limits(tmp_path / "self", tmp_path) == [900, 700]
    assert [parse_bytes(text) for text in ("1G", "1.5 GiB", "512mb")] == [2**30, 3 * 2**29, 2**29]


def test_a_scratch_space_gives_back_what_it_keeps_in_its_room_and_past_it(tmp_path):
    scratch, random = Scratch(tmp_path), np.random.default_rng(0)
    scratch.make_room(SCRATCH_MEMORY + 1, 4 << 30)
    arrays = [random.integers(0, 255, (3, 5), np.uint8), np.asfortranarray(random.random((4, 7)))]
    arrays += [np.full((4096, 2048), n, np.float32) for n in range(4)] + arrays
    kept = [scratch.keep(array) for array in arrays]
    assert {type(each) for each in kept} == {np.ndarray, RawArray}
    for array, each in zip(arrays, kept, strict=True):
        assert np.array_equal(each[whole(array.shape)], array)

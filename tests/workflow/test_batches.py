import hashlib
import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.slow


def test_a_sample_is_the_same_alone_or_in_a_batch_and_in_every_run(project, first_run):
    shutil.copytree(first_run.images, project.images)
    project.call(project.command("segment", "images/b.png", "-o", "alone", "--no-search-figure"))
    for file in (first_run.out / "samples/b").iterdir():
        assert (project.root / "alone" / file.name).read_bytes() == file.read_bytes()
    project.run("--cores", 1)
    assert project.results() == first_run.results()


def test_a_result_can_be_traced(first_run):
    record = json.loads((first_run.out / "provenance/samples/a.json").read_text())
    digest = hashlib.sha256((first_run.images / "a.png").read_bytes()).hexdigest()
    assert record["files"] == {"image": {"a.png": digest}}
    assert record["settings"]["seed"] == 0
    assert record["versions"]["numpy"] == np.__version__


def test_bad_samples_are_listed_and_the_others_finish(finished):
    np.save(finished.images / "zeros.npy", np.zeros((8, 16, 16)))
    (finished.images / "b.png").write_bytes((finished.images / "b.png").read_bytes()[:900])
    finished.run("--classes", 3, status=1)
    assert finished.redone("--classes", 3, status=1) == {"summaries"}
    assert all(words in finished.said for words in ("2 failed", "zeros: ", "b.png"))
    statuses = {name: row["status"] for name, row in finished.summary().items()}
    assert statuses == {"a": "ok", "b": "failed", "c": "ok", "zeros": "failed"}
    assert not (finished.out / "samples/b").exists()


def test_names_stay_text_and_nothing_is_overwritten(project):
    names = ["a.b", "a b", "001", "NA", "<script>", "=1+1"]
    truth = project.image("a.png")
    project.image("a.tif", means=(60, 180))
    Image.fromarray(truth).save(project.root / "truth.png")
    rows = [f"{name};images/a.png;truth.png;@note" for name in names]
    sheet = ["Name;Image;Truth;Site", *rows, ";images/a.png", ";images/a.tif", ";missing.png"]
    (project.root / "sheet.csv").write_text("\n".join(sheet), encoding="utf-8-sig")
    assert "missing.png" in project.run(inputs="sheet.csv", status=1)
    summary = project.summary()
    assert list(summary) == [*names[:-1], "'=1+1", "a.png", "a.tif", "missing"]
    assert (summary["a.png"]["n_classes"], summary["a.tif"]["n_classes"]) == ("3", "2")
    assert float(summary["001"]["accuracy"]) > 0.99 and summary["NA"]["Site"] == "'@note"
    assert len(list(project.out.glob("samples/*/labels.*"))) == 8
    assert (project.out / "report.html").read_text().count("<script>") == 1


def test_a_folder_and_a_file_whose_names_are_not_utf8(project):
    project.image(os.fsdecode(b"\xe9t\xe9/caf\xe9.png"))
    project.run(inputs=os.fsdecode(b"images/\xe9t\xe9"))
    assert [row["status"] for row in project.summary().values()] == ["ok"]


def test_an_unknown_key_is_refused_before_any_job(project):
    project.image("a.png")
    (project.root / "mine.yaml").write_text("segmentation:\n  betta: 1\n")
    assert "Did you mean `beta`?" in project.run("--config", "mine.yaml", status=1)
    assert not project.out.exists()


def test_a_shared_model_gives_labels_one_meaning_and_can_be_applied(project):
    project.image("all.png")
    project.image("ends.png", means=(60, 180), seed=1)
    project.image("cut.png")
    (project.images / "cut.png").write_bytes((project.images / "cut.png").read_bytes()[:900])
    colour = np.random.default_rng(0).integers(0, 255, (32, 32, 3), np.uint8)
    Image.fromarray(colour).save(project.images / "colour.png")
    np.save(project.images / "volume.npy", np.arange(12 * 16 * 16).reshape(12, 16, 16) % 200)
    assert "3 failed" in project.run("--shared-model", status=1)
    assert set(np.unique(project.labels("ends"))) == {1, 3}
    assert float(project.summary()["ends"]["fraction_2"]) == 0

    labels, model = project.labels("ends"), project.out / "model.json"
    project.out = project.root / "applied"
    project.run("--model", model, inputs="images/ends.png")
    assert np.array_equal(project.labels("ends"), labels)


def test_the_two_studies_run_from_a_config_alone(project):
    project.image("a.png")
    text = "samples: images\noutput: out\nextras:\n  studies: [filters, schedules]\n"
    (project.root / "mine.yaml").write_text(text)
    project.call(project.command("run", "--config", "mine.yaml"))
    for file in ("filters.csv", "filters.png", "schedules.csv", "schedules.png"):
        assert (project.out / "samples/a" / file).stat().st_size
        assert f"samples/a/{file}" in (project.out / "report.html").read_text()


def test_an_image_shared_by_jobs_gives_the_bytes_of_one_job(project):
    project.image("big.tif", size=192)
    (project.root / "mine.yaml").write_text("batch: {job_megapixels: 0.02}")
    options = ("--tile-size", 64, "--uncertainty")
    alone = ("segment", "images/big.tif", "-o", "alone", "--no-search-figure")
    project.call(project.command(*alone, *options))
    project.run("--config", "mine.yaml", *options)
    assert len(list(project.out.glob("logs/label_tiles/*"))) == 2
    for file in (project.root / "alone").iterdir():
        assert (project.out / "samples/big" / file.name).read_bytes() == file.read_bytes()
    assert project.redone("--config", "mine.yaml", *options) == set()


def test_a_folder_with_two_dicom_series_is_two_volumes(project):
    from pydicom import examples
    from pydicom.uid import generate_uid

    project.images.mkdir()
    for series, slices in (("t1", 3), ("t2", 4)):
        scan = examples.mr
        scan.SeriesInstanceUID = generate_uid()
        for n in range(slices):
            scan.SOPInstanceUID, scan.InstanceNumber = generate_uid(), n
            scan.ImagePositionPatient = [0, 0, 2 * n]
            scan.save_as(project.images / f"{series}_{n}")
    project.run("--classes", 2)
    assert [int(row["pixels"]) for row in project.summary().values()] == [3 * 64**2, 4 * 64**2]


def test_results_inside_the_input_folder_are_not_samples(project):
    project.image("a.png")
    project.out = project.images / "results"
    project.run()
    assert project.redone() == set()


@pytest.mark.parametrize("name", ["report.html", "samples/a/notes.txt"])
def test_a_strangers_files_are_left_alone(project, name):
    project.image("a.png")
    (project.out / name).parent.mkdir(parents=True)
    (project.out / name).write_text("mine")
    assert "is not entroseg's" in project.run(status=1)
    assert (project.out / name).read_text() == "mine"


def test_an_input_among_the_results_is_refused(finished):
    assert "is an input" in finished.run("--model", "out/samples/a/model.json", status=1)


def test_painted_pixels_keep_their_label_under_a_shared_model(project):
    truth = project.image("a.png") + 1
    project.image("b.png", seed=1)
    zones = truth * (np.arange(64) < 8)[:, None]
    zones[40, 3] = 3
    np.save(project.root / "zones.npy", zones)
    (project.root / "sheet.csv").write_text("image,zones\nimages/a.png,zones.npy\nimages/b.png,")
    project.run("--shared-model", inputs="sheet.csv")
    assert (project.labels("a")[40, 3], project.labels("b")[40, 3]) == (3, 1)
    assert (project.labels("b") == truth).mean() > 0.99

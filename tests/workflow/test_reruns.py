"""One test for each thing that a user does between two runs."""

import os
import shutil

import numpy as np
import pytest

pytestmark = pytest.mark.slow

ALL = {"a", "b", "c", "summaries"}


def test_a_second_run_does_nothing(finished):
    assert finished.redone() == set()
    assert "Nothing to be done" in finished.said
    assert "Nothing to be done" in finished.run("--", "--dry-run")
    assert sorted(path.name for path in finished.root.iterdir()) == ["images", "out"]


def test_touching_everything_does_nothing(finished):
    # Results first, so that all that they were made from looks newer.
    for path in sorted(finished.root.rglob("*"), reverse=True):
        os.utime(path)
    assert finished.redone() == set()


def test_other_cores_and_memory_do_nothing(finished):
    assert finished.redone("--cores", 1, "--memory", "900M") == set()


def test_moved_inputs_and_outputs_do_nothing(finished):
    finished.out = finished.out.rename(finished.root / "elsewhere, {x}=1")
    finished.images.rename(finished.root / "moved")
    assert finished.redone(inputs="moved") == set()


def test_new_content_with_the_old_date_and_size_redoes_that_sample(project):
    def save(name, seed):
        noise = np.random.default_rng(seed).normal(0, 1, (32, 32))
        np.save(project.images / name, noise + 9 * (np.arange(32) > 10 + seed))

    project.images.mkdir()
    save("a.npy", 0)
    save("b.npy", 0)
    project.run()
    before = (project.images / "b.npy").stat()
    save("b.npy", 5)
    os.utime(project.images / "b.npy", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.redone() == {"b", "summaries"}


def test_an_added_sample_is_the_only_one_computed(finished):
    finished.image("d.png", seed=9)
    assert finished.redone() == {"d", "summaries"}


def test_a_removed_sample_leaves_the_summaries(finished):
    (finished.images / "b.png").unlink()
    assert finished.redone() == {"summaries"}
    assert list(finished.summary()) == ["a", "c"]
    assert "samples/b/" not in (finished.out / "report.html").read_text()


def test_a_deleted_result_is_made_again(finished, first_run):
    (finished.out / "samples/b/labels.png").unlink()
    assert finished.redone() == {"b", "summaries"}
    assert finished.results() == first_run.results()


@pytest.mark.parametrize("name", ["labels.png", "summary.json"])
def test_an_emptied_result_is_made_again(finished, first_run, name):
    (finished.out / "samples/b" / name).write_bytes(b"")
    assert finished.redone() == {"b", "summaries"}
    assert finished.results() == first_run.results()


def test_an_edited_result_is_reported_and_kept(finished, first_run):
    edited = finished.out / "samples/b/classes.csv"
    append(edited, "my notes")
    assert "classes.csv has been changed" in finished.run(status=1)
    assert edited.read_text().endswith("my notes") and finished.labels("b").max() == 3
    edited.unlink()
    finished.run()
    assert finished.results() == first_run.results()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--forceall"], ALL),
        (["-R", "segment_samples"], ALL),
        (["-R", "summarise_batch"], {"summaries"}),
        (["--force", "samples/b/labels.png"], {"b"}),
    ],
)
def test_what_snakemake_is_told_to_redo_is_redone(finished, arguments, expected):
    assert finished.redone("--", *arguments) == expected


def test_a_job_that_was_killed_after_its_last_sample_still_reaches_the_summaries(finished):
    finished.run("--classes", 2, "--", "samples/a/labels.png")
    shutil.rmtree(finished.out / ".entroseg/outcomes")
    assert finished.redone("--classes", 2) == {"summaries"}
    assert {row["n_classes"] for row in finished.summary().values()} == {"2"}


def test_one_samples_setting_redoes_that_sample(finished):
    sheet = "image,classes\nimages/a.png,\nimages/b.png,2\nimages/c.png,auto\n"
    (finished.root / "sheet.csv").write_text(sheet)
    assert finished.redone(inputs="sheet.csv") == {"b", "summaries"}
    assert finished.labels("b").max() == 2


def test_without_snakemakes_records_nothing_is_stale_or_repeated(finished):
    shutil.rmtree(finished.out / ".snakemake")
    assert finished.redone() == set()
    shutil.rmtree(finished.out / ".snakemake")
    assert finished.redone("--classes", 2) == ALL
    assert {row["n_classes"] for row in finished.summary().values()} == {"2"}


def test_a_dry_run_with_other_settings_changes_nothing(finished):
    assert finished.redone("--classes", 2, "--", "--dry-run") == set()
    assert "segment_samples" in finished.said
    assert finished.redone() == set()


def test_a_shared_model_depends_on_every_sample(finished):
    assert finished.redone("--shared-model") == ALL | {"model"}
    assert finished.redone("--shared-model") == set()
    finished.image("c.png", seed=7)
    assert finished.redone("--shared-model") == ALL | {"model"}
    assert finished.redone() == ALL
    assert not (finished.out / "model.json").exists()


def append(path, text):
    path.write_text(path.read_text() + text)


def test_comments_and_code_that_no_step_imports_do_nothing(finished):
    code = finished.use_a_copy_of_the_code()
    append(code / "entroseg/compiled/threads.py", '\n# A comment.\n"""A docstring."""\n')
    append(code / "entroseg/cli/entropy.py", "\nCHANGED = True\n")
    append(code / "rules/segment.smk", "\n# A comment.\n")
    assert finished.redone() == set()


@pytest.mark.parametrize("file", ["entroseg/batch/summary.py", "report/batch.html"])
def test_the_reports_code_redoes_only_the_summaries(finished, file):
    append(finished.use_a_copy_of_the_code() / file, "\nCHANGED = True\n")
    assert finished.redone() == {"summaries"}


def test_code_that_a_step_imports_redoes_the_samples(finished):
    # The edit shows in the result, and spares the copy its compilation.
    stop = "\ndef open_stored(*_):\n    raise InputError('the new code ran.')\n"
    append(finished.use_a_copy_of_the_code() / "entroseg/io/formats/__init__.py", stop)
    finished.run(status=1)
    assert all("the new code ran" in row["error"] for row in finished.summary().values())


@pytest.mark.parametrize(("library", "expected"), [("llvmlite", ALL), ("tqdm", set())])
def test_only_a_numerical_librarys_version_counts(finished, library, expected):
    record = finished.root / "site" / f"{library}-99.0.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {library}\nVersion: 99.0\n")
    finished.import_first_from(record.parent)
    assert finished.redone() == expected

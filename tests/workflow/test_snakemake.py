"""The workflow as a Snakemake user meets it: as a module, and through Snakemake's own options."""

import shutil

import pytest

from entroseg.pipeline.home import SNAKEFILE

pytestmark = pytest.mark.slow

MODULE = """
from entroseg.pipeline.home import SNAKEFILE

module segmentation:
    snakefile: str(SNAKEFILE)
    config: {{"samples": {samples}, "output": "out"}}

use rule * from segmentation as entroseg_*

rule read_labels:
    default_target: True
    input: "out/samples/b/labels.png"
    output: "mine.png"
    shell: "cp {{input}} {{output}}"

rule make_image:
    input: "raw/{{name}}.png"
    output: "images/{{name}}.png"
    shell: "cp {{input}} {{output}}"

rule make_folder:
    input: "raw/b.png"
    output: directory("folder")
    shell: "cp -r raw {{output}}"

rule make_sheet:
    output: "sheet.csv"
    shell: "(echo image; ls raw | sed s,^,images/,) > {{output}}"
"""


def import_as_a_module(project, first_run, samples):
    shutil.copytree(first_run.images, project.root / "raw")
    (project.root / "Snakefile").write_text(MODULE.format(samples=samples))
    return project.root / "mine.png"


def test_a_rule_makes_the_images_and_another_reads_one_samples_labels(project, first_run):
    mine = import_as_a_module(project, first_run, [f"images/{name}.png" for name in "abc"])
    project.snakemake("read_labels", "entroseg_all")
    assert mine.read_bytes() == (first_run.out / "samples/b/labels.png").read_bytes()
    assert project.results() == first_run.results()
    assert "Nothing to be done" in project.snakemake("read_labels", "entroseg_all")

    made = mine.stat().st_mtime_ns
    project.image("../raw/a.png", means=(60, 180))
    project.snakemake("read_labels", "entroseg_all")
    assert project.summary()["a"]["n_classes"] == "2"
    assert mine.stat().st_mtime_ns == made

    project.image("../raw/b.png", means=(60, 180))
    project.snakemake()
    assert project.labels("b").max() == 2
    assert mine.read_bytes() == (project.out / "samples/b/labels.png").read_bytes()


@pytest.mark.parametrize("samples", ["folder", "sheet.csv"])
def test_a_rule_makes_the_folder_or_the_sheet(project, first_run, samples):
    mine = import_as_a_module(project, first_run, [samples])
    project.snakemake()
    assert mine.read_bytes() == (first_run.out / "samples/b/labels.png").read_bytes()


def test_a_failed_sample_fails_plain_snakemake_after_the_others(project):
    project.image("a.png")
    (project.images / "b.png").write_text("no picture")
    plain = ("--snakefile", SNAKEFILE, "--config", "samples=images", "output=out")
    assert "1 failed" in project.snakemake(*plain, status=1)
    assert [row["status"] for row in project.summary().values()] == ["ok", "failed"]
    assert "The sample b failed" in project.snakemake("out/samples/b/labels.png", *plain, status=1)


def test_snakemakes_views_of_a_batch(finished):
    graph = finished.run("--", "labels", "--dag")
    assert graph.count("sample_file") == 3 and "segment_samples" in graph
    assert "samples/b/labels.png" in finished.run("--", "labels", "--summary")
    assert finished.redone("--", "--report") == set()
    assert "summary.csv" in (finished.root / "report.html").read_text()
    assert "Snakemake" not in (finished.out / "report.html").read_text()

"""A batch loses no file of the user's, says what it leaves out, and sees its jobs end."""

import os
import subprocess

import pytest

pytestmark = pytest.mark.slow

# Every job fails at once, and only a query of other clusters sees it.
SLURM = {
    "sbatch": 'case "$*" in *--test-only*) ;; *) echo "7;annex";; esac',
    "squeue": 'case "$*" in *--clusters*) echo "CLUSTER: annex"; echo "7|FAILED";; esac',
    "scontrol": 'echo "MinJobAge = 300 sec"; echo "MaxArraySize = 1001"',
    "sinfo": "echo 'main*'",
    **dict.fromkeys(("sacct", "sacctmgr", "sshare"), "echo lab"),
    "scancel": "",
}


def test_edited_tables_are_kept_and_other_files_are_named(finished):
    for name in ("summary.csv", "measurements.csv"):
        with (finished.out / name).open("a") as file:
            file.write("checked\n")
    for name in ("slide.czi", "a.png.aux.xml", ".hidden"):
        (finished.images / name).write_text("<PAMDataset/>")
    said = finished.run("--classes", 2)
    copies = list(finished.out.glob("*-edited-*.csv"))
    assert len(copies) == 2 and all(each.read_text().endswith("checked\n") for each in copies)
    assert {row["n_classes"] for row in finished.summary().values()} == {"2"}
    assert "slide.czi" in said and "aux.xml" not in said and "hidden" not in said


def test_a_first_run_leaves_anothers_provenance_alone(project):
    project.image("a.png")
    (mine := project.out / "provenance/config.yaml").parent.mkdir(parents=True)
    mine.write_text("mine")
    assert "is not entroseg's" in project.run(status=1)
    assert mine.read_text() == "mine"


def test_a_job_on_another_cluster_is_seen_to_end(project):
    project.image("a.png")
    (folder := project.root / "bin").mkdir()
    for name, script in SLURM.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    options = ["--slurm", "--", "--retries", "0", "--default-resources", "clusters=annex"]
    done = subprocess.run(
        project.command("run", "images", "-o", "out", *options),
        cwd=project.root,
        env=os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=90,
    )
    assert done.returncode == 1 and "FAILED" in done.stderr

"""Runs on a real Slurm. ENTROSEG_SLURM is the prefix that runs a command on its login node."""

import os
import shlex
import shutil
import subprocess
import time

import pytest

from entroseg.pipeline.home import HOME

LOGIN = shlex.split(os.environ.get("ENTROSEG_SLURM", ""))
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not LOGIN, reason="ENTROSEG_SLURM does not name a cluster"),
]


def jobs_in(folder, fields):
    """What Slurm recorded of the jobs that ran in `folder`."""
    query = ["sacct", "--allocations", "--noheader", "--parsable2", f"--format=workdir,{fields}"]
    rows = [
        row.split("|") for row in subprocess.check_output(LOGIN + query, text=True).splitlines()
    ]
    return [row[1:] for row in rows if row[0].startswith(str(folder))]


def test_a_batch_gives_the_same_results_and_survives_a_cancelled_job(project, first_run):
    shutil.copytree(first_run.images, project.images)
    project.image("big.tif", size=192)
    (project.root / "mine.yaml").write_text("batch: {job_megapixels: 0.02}")
    options = ("--tile-size", 64, "--config", "mine.yaml")
    project.run(*options)

    out = project.root / "on the cluster, {x}=1"
    command = project.command("run", "images", "-o", out, "--slurm", *options)
    with subprocess.Popen([*LOGIN, "timeout", "400", *command], cwd=project.root) as run:
        while not (jobs := jobs_in(project.root, "jobid")):
            assert run.poll() is None
            time.sleep(0.2)
        subprocess.run([*LOGIN, "scancel", jobs[0][0]], check=True)
    assert run.returncode == 0
    assert project.results(out) == project.results()

    # The small images' job, the large one's fit, two parts and assembly, and one second attempt.
    jobs = jobs_in(project.root, "state,reqmem,timelimitraw")
    assert len(jobs) == 6
    state, memory, minutes = jobs[0]
    doubled = ["COMPLETED", f"{2 * int(memory.removesuffix('M'))}M", str(2 * int(minutes))]
    assert state.startswith("CANCELLED") and doubled in jobs


def test_a_chain_of_the_papers_gives_the_same_files(project):
    def files(name, *options, prefix=()):
        small = HOME / "tests/papers/small.yaml"
        command = project.command("reproduce", "-o", name, "--config", small, *options)
        project.call([*prefix, *command, "--", "shipped/mosaic/results.csv"])
        folder = project.root / name / "shipped"
        return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*.*")}

    here = files("here")
    assert len(here) > 10
    assert files("there", "--slurm", prefix=LOGIN) == here
    # The scene, its thresholds, its three label maps in one job, and the tables.
    assert jobs_in(project.root, "state,reqcpus") == [["COMPLETED", "1"]] * 4

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest

from entroseg.pipeline.slurm import watch_every_cluster

pytestmark = pytest.mark.slow


def start(project, *arguments):
    """Start a run, and return once it is at work on its samples."""
    command = project.command("run", "images", "-o", project.out, *arguments)
    process = subprocess.Popen(
        command, cwd=project.root, start_new_session=True, stderr=subprocess.DEVNULL
    )
    deadline = time.monotonic() + 200
    while not any(project.out.glob("provenance/samples/*.json")):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)
    return process


@pytest.mark.parametrize(
    ("kill", "number"),
    [(os.killpg, signal.SIGINT), (os.killpg, signal.SIGKILL), (os.kill, signal.SIGKILL)],
    ids=["ctrl-c", "kill everything", "kill the command alone"],
)
def test_the_same_command_finishes_a_killed_run(project, first_run, kill, number):
    shutil.copytree(first_run.images, project.images)
    process = start(project)
    kill(process.pid, number)
    assert process.wait() != 0
    assert "a" not in project.redone()
    assert project.results() == first_run.results()


def test_a_folder_in_use_is_refused_and_a_job_left_behind_writes_nothing(project, first_run):
    shutil.copytree(first_run.images, project.images)
    process = start(project, "--classes", 2)
    os.killpg(process.pid, signal.SIGSTOP)
    try:
        assert f"in use by another run (process {process.pid})" in project.run(status=1)
        process.kill()
        process.wait()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGCONT)
        project.run()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert project.results() == first_run.results()


def test_a_failed_write_leaves_no_result_and_is_mended_by_the_same_command(project, first_run):
    shutil.copytree(first_run.images, project.images)
    command = project.command("run", "images", "-o", project.out)
    # No file may grow past 12 KiB, which an overview does.
    said = project.call(["bash", "-c", 'ulimit -f 12; exec "$@"', "bash", *command], status=1)
    assert "File too large" in said
    assert not list(project.out.glob("samples/*/summary.json"))
    project.run()
    assert project.results() == first_run.results()


def test_a_crashing_decoder_fails_one_sample_and_is_tried_again(project, first_run):
    shutil.copytree(first_run.images, project.images)
    (project.root / "sitecustomize.py").write_text(
        "import os, signal, sys\n"
        "def crash(event, args):\n"
        "    if event == 'open' and str(args[0]).endswith('images/b.png'):\n"
        "        os.kill(os.getpid(), signal.SIGSEGV)\n"
        "os.register_at_fork(after_in_child=lambda: sys.addaudithook(crash))\n"
    )
    project.import_first_from(project.root)
    assert "b: Reading or segmenting it crashed (SIGSEGV)" in project.run(status=1)
    (project.root / "sitecustomize.py").unlink()
    assert project.redone() == {"b", "summaries"}
    assert project.results() == first_run.results()


def test_slurm_s_first_check_may_come_before_its_executor_is_built(monkeypatch):
    class Executor:
        def check_active_jobs(self, jobs):
            return "checked"

    plugin = SimpleNamespace(Executor=Executor, query_job_status_squeue=str)
    monkeypatch.setitem(sys.modules, "snakemake_executor_plugin_slurm", plugin)
    watch_every_cluster()
    assert Executor().check_active_jobs([]) == "checked"

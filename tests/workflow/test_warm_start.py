"""A command that is forked from the warm process behaves as one that starts by itself."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from entroseg.cli.warm_start import ADDRESS, hand_over, warm_process

pytestmark = pytest.mark.slow
COMMAND = [sys.executable, "-m", "entroseg"]


def outcome(folder, *arguments):
    done = subprocess.run([*COMMAND, *arguments], cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr.replace("python -m ", "")


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_output_messages_and_status_are_the_commands_own(tmp_path):
    np.save(tmp_path / "é.npy", np.arange(64, dtype=np.uint8).reshape(8, 8) // 32)
    calls = [("entropy", "é.npy", "é.npy", "--csv"), ("entropy", "no.npy", "é.npy"), ("nothing",)]
    outcome(tmp_path, *calls[0])  # The first may compile, and say so.
    expected = [outcome(tmp_path, *call) for call in calls]
    assert [status for status, _, _ in expected] == [0, 1, 2]
    with warm_process(["entroseg.cli.entropy"]):
        assert [outcome(tmp_path, *call) for call in calls] == expected
    assert ADDRESS not in os.environ


@pytest.mark.parametrize("victim", ["command", "fork"])
def test_a_command_and_its_fork_end_together(tmp_path, victim):
    os.mkfifo(tmp_path / "log")  # Opening it waits for a reader, who never comes.
    with warm_process([]):
        (server,) = (p for p in psutil.Process().children() if "warm_start" in str(p.cmdline()))
        arguments = [*COMMAND, "--log", "log", "entropy", "a", "b"]
        with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE) as command:
            (fork,) = until(server.children)
            until(lambda: fork.num_threads() > 1)
            os.kill((command if victim == "command" else fork).pid, signal.SIGKILL)
            assert command.wait(60) != 0
            assert (b"was killed" in command.stderr.read()) == (victim == "fork")
        until(lambda: fork.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(("threads", "status"), [("1", 0), ("2", None)])
def test_only_a_job_of_one_thread_is_forked(monkeypatch, threads, status):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    with warm_process([]), monkeypatch.context() as own:
        own.setenv(ADDRESS, os.environ[ADDRESS])
        assert hand_over(["--version"]) == status


def test_a_command_runs_by_itself_once_the_warm_process_is_gone(tmp_path, monkeypatch):
    monkeypatch.setenv(ADDRESS, str(tmp_path / "gone"))
    status, said, _ = outcome(tmp_path, "--version")
    assert status == 0 and "version" in said

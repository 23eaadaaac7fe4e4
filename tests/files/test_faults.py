import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import entroseg
from entroseg.io.atomic import atomic_file, atomic_folder
from entroseg.io.result_folder import result_folder

pytestmark = pytest.mark.slow

SEGMENT = "segment a.png -o out --classes 3"


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def python(script, *arguments, **options):
    return subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, **options
    )


@pytest.fixture
def picture(command, stripes):
    Image.fromarray(stripes[0]).save("a.png")


def test_a_rerun_replaces_our_files_and_leaves_the_users(command, picture):
    command(SEGMENT)
    first = contents()
    Path("out/notes.txt").write_text("mine")
    command("segment a.png -o out --classes 2 --uncertainty")
    command(SEGMENT)
    assert contents() == first | {"notes.txt": b"mine"}


@pytest.mark.parametrize("name", ["labels.png", "summary.json"])
def test_a_strangers_file_is_not_overwritten(command, picture, name):
    Path("out").mkdir()
    Path("out", name).write_text('{"mine": 1}')
    assert f"out/{name} is not a file that entroseg wrote" in command(SEGMENT, 1).output
    assert contents() == {name: b'{"mine": 1}'}


def test_edited_labels_and_inputs_are_not_overwritten(command, picture):
    command(SEGMENT)
    before = contents()
    Path("link.json").symlink_to("out/model.json")
    for line in ("a.png --mask out/labels.png", "a.png --model link.json", "out/overview.png"):
        assert "is an input of this run" in command(f"segment {line} -o out", 1).output
    assert contents() == before
    Image.open("out/labels.png").rotate(90).save("out/labels.png")
    assert "has been changed since" in command(SEGMENT, 1).output
    assert "must be a folder" in command("segment a.png -o a.png", 1).output


def test_a_folder_in_use_is_refused(command, picture):
    with result_folder(Path("out"), []) as folder:
        assert "out is in use" in command(SEGMENT, 1).output
        assert folder.staging.exists()
    command(SEGMENT)


KILLED_AT_EACH_STEP = """
import itertools, os, shutil, signal, sys
from entroseg.cli import main

def run(out, *options):
    main(["segment", "a.png", "-o", out, "--threads", "1", *options], standalone_mode=False)

run("earlier", "--classes", "2", "--uncertainty")
for steps in itertools.count():
    shutil.copytree("earlier", f"killed{steps}")
    if os.fork() == 0:
        left = itertools.count(steps, -1)
        def kill(event, _):
            if event in ("os.rename", "os.remove") and next(left) == 0:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill)
        run(f"killed{steps}", "--classes", "3")
        os._exit(0)
    if os.wait()[1] != signal.SIGKILL:
        break
"""


def test_after_kill_9_at_any_step_the_same_command_finishes_the_work(command, picture):
    command(SEGMENT)
    python(KILLED_AT_EACH_STEP, check=True)
    folders = list(Path().glob("killed*"))
    assert len(folders) > 15
    for folder in folders:
        if (folder / "summary.json").exists():
            visible = {path.name: path.read_bytes() for path in folder.glob("[!.]*")}
            assert visible in (contents("earlier"), contents())
        command(SEGMENT.replace("out", folder.name))
        assert contents(folder) == contents()


@pytest.mark.parametrize("name", ["a.tif", "a.nii"])
def test_a_write_that_fails_keeps_the_earlier_result(command, stripes, write, name):
    resource = pytest.importorskip("resource")
    (write.geotiff if name == "a.tif" else write.nifti)(name, stripes[0])
    command(f"segment {name} -o out --classes 2")
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    # Writes past this limit fail as they do on a full disk.
    for room in (100, 700, 5000):
        handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            said = command(f"segment {name} -o out --classes 3 --memberships", 1).output
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler)
        assert "Error: out" in said and contents() == before


def test_unfinished_files_and_folders_never_take_the_name(tmp_path):
    (tmp_path / ".partial-1-a.csv").write_text("left by a killed run")
    for atomic, name in ((atomic_file, "a.csv"), (atomic_folder, "tiles")):
        with pytest.raises(KeyboardInterrupt), atomic(tmp_path / name) as partial:
            partial.touch()
            raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    for name in ("old", "new"):
        with atomic_folder(tmp_path / "tiles") as partial:
            (partial / name).touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["tiles", "new"]


def test_help_imports_no_numerical_library():
    script = """
import sys
from entroseg.cli import main
main(["--help"], standalone_mode=False)
print(*sys.modules)
"""
    loaded = python(script, check=True).stdout.split()
    assert "entroseg.cli.segment" in loaded and not {"numpy", "snakemake"} & set(loaded)


def start_entropy(**environment):
    line = [sys.executable, "-m", "entroseg", "entropy", "a.png", "l.npy", "--csv"]
    inherited = {
        key: value for key, value in os.environ.items() if not key.startswith(("XDG", "NUMBA"))
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(line, env=inherited | environment, **pipes)


def test_four_cold_starts_at_once_and_one_with_nowhere_to_keep_its_kernels(
    command, picture, stripes
):
    np.save("l.npy", stripes[1])
    expected = command("entropy a.png l.npy --csv").stdout
    # Not even root can make a folder where a file is.
    ignored = shutil.ignore_patterns("__pycache__")
    install = shutil.copytree(Path(entroseg.__file__).parent, Path("site/entroseg"), ignore=ignored)
    for package in install.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    runs = [start_entropy(NUMBA_CACHE_DIR=str(Path("cache").absolute())) for _ in range(4)]
    runs.append(start_entropy(HOME=str(Path("a.png").absolute()), PYTHONPATH="site"))
    tables, messages = zip(*(run.communicate() for run in runs), strict=True)
    assert set(tables) == {expected}, messages
    assert "Compiling" in "".join(messages[:4])

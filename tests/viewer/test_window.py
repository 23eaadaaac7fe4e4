"""The real window, in a process of its own. Run as a script, this file is that process."""

import os
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import tifffile

import entroseg


@pytest.mark.slow
def test_strokes_of_the_mouse_outlive_a_kill(tmp_path):
    if not (find_spec("napari") and shutil.which("xvfb-run")):
        assert "ENTROSEG_WINDOW" not in os.environ
        pytest.skip("needs the extra `napari` and xvfb-run")
    image = np.repeat([60, 150, 190], 32) + np.random.default_rng(0).normal(0, 8, (80, 96))
    tifffile.imwrite(tmp_path / "a.tif", image.astype(np.uint8))

    def run(part):
        screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1280x900x24"]
        home = {"XDG_CONFIG_HOME": str(tmp_path / "config")}
        home["PYTHONDONTWRITEBYTECODE"] = ""  # Compiling napari twice takes longer than the rest.
        command = [*screen, sys.executable, __file__, part]
        return subprocess.run(command, cwd=tmp_path, env=os.environ | home, timeout=600).returncode

    assert run("paint") == 128 + signal.SIGKILL
    assert not (tmp_path / "t/model.json").exists()
    assert run("reopen") == 0
    strokes, labels = np.load(tmp_path / "seen.npy")
    assert (strokes[40, 38:58] == 3).all() and (strokes[10, 72:88] == 2).all()
    assert not strokes[:, :30].any()
    assert np.mean((labels == 3) == (np.arange(96) // 32 == 1)) > 0.95
    with entroseg.Teacher([], tmp_path / "t") as teacher:
        assert np.array_equal(teacher.strokes(), strokes)
        assert teacher.classes.names[3] == "middle"


def paint():
    """Through the command, which ends in `napari.run`."""
    import napari
    from driving import click, drag, name, pick, settle

    from entroseg.cli import main

    def use():
        panel = napari.current_viewer().window.dock_widgets["Teach classes"]
        settle(panel)
        layers = panel.layers
        assert np.unique(layers.labels.data).tolist() == [1, 2]
        click(panel, panel.add)
        name(panel, 3, "middle")
        drag(panel, (40, 36), (40, 60))
        pick(panel, 2)
        drag(panel, (10, 70), (10, 90))
        before = layers.labels.data
        drag(panel, (60, 4), (60, 24))
        assert (layers.labels.data != before).any()
        layers.strokes.undo()
        settle(panel)
        assert np.array_equal(layers.labels.data, before)
        np.save("seen.npy", [layers.strokes.data, layers.labels.data])
        os.kill(os.getpid(), signal.SIGKILL)

    napari.run = use
    main(["teach", "a.tif", "-o", "t", "--classes", "2"])


def reopen():
    """Through napari's menu, with a layer that has no file as one more image."""
    import napari
    from driving import click, pick, settle
    from qtpy.QtTest import QTest

    viewer = napari.Viewer()
    viewer.add_image(np.random.default_rng(0).integers(100, 256, (40, 50), np.uint8), name="b")
    chooser = viewer.window.add_plugin_dock_widget("entroseg", "Teach classes")[1]
    chooser.start(Path("t"))
    while chooser.worker.waiting:
        QTest.qWait(20)
    assert chooser.panel, chooser.status.text()
    panel = chooser.panel
    settle(panel)
    assert np.array_equal(
        [panel.layers.strokes.data, panel.layers.labels.data], np.load("seen.npy")
    )
    pick(panel, 3)
    click(panel, panel.worst)
    assert panel.layers.strokes.selected_label == 3
    assert panel.layers.labels.data.shape == (40, 50)
    click(panel, panel.save)
    assert panel.command.text().startswith("entroseg run t/samples.csv --model t/model.json")
    viewer.window.remove_dock_widget(chooser)
    assert [layer.name for layer in viewer.layers] == ["b"]
    entroseg.Teacher([], "t")  # The folder is free again.
    viewer.close()


if __name__ == "__main__":
    {"paint": paint, "reopen": reopen}[sys.argv[1]]()

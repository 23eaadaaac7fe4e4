"""Remake the screenshots of docs/guides/teaching.md. It needs the extra `napari`, and a display:

xvfb-run --auto-servernum --server-args="-screen 0 1400x900x24" python docs/teaching.py
"""

import runpy
import tempfile
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import skimage.data
from PIL import Image

import entroseg
from entroseg.viewer.window.panel import dock

DOCS = Path(__file__).resolve().parent
user = SimpleNamespace(**runpy.run_path(str(DOCS.parent / "tests/viewer/driving.py")))
STROKES = {
    "gland": [((100, 90), (140, 130)), ((380, 80), (420, 120)), ((150, 400), (190, 430))],
    "stroma": [((275, 220), (295, 270)), ((100, 485), (160, 490)), ((420, 190), (460, 215))],
    "empty": [((315, 12), (365, 20)), ((435, 462), (465, 470))],
}


def shoot(panel, name):
    user.settle(panel)
    screen = Image.fromarray(panel.viewer.screenshot(canvas_only=False, flash=False))
    screen.convert("RGB").save(DOCS / "images" / name, quality=85)


with tempfile.TemporaryDirectory() as folder, chdir(folder):
    Image.fromarray(skimage.data.immunohistochemistry()).save("colon.png")
    with entroseg.Teacher("colon.png", "taught") as teacher:
        panel = dock(teacher)
        panel.viewer.window.resize(1280, 780)
        user.settle(panel)
        panel.viewer.reset_view()
        panel.count.setValue(len(STROKES))
        user.click(panel, panel.from_scratch)
        for label, (name, strokes) in enumerate(STROKES.items(), 1):
            user.name(panel, label, name)
            for start, end in strokes:
                user.drag(panel, start, end)
        user.click(panel, panel.save)
        shoot(panel, "teaching.jpg")
        user.click(panel, panel.doubt)
        user.click(panel, panel.doubtful)
        shoot(panel, "teaching_doubt.jpg")

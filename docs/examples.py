"""Run the manual's examples. As a script, it remakes the pictures in docs/images from them.

A block marked `sh` or `python` is run. Where a line of Python prints and ends in a comment, the
comment is what it must print.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import groupby
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parent
PICTURES = {
    "april.png": "april/overview.png",
    "search.png": "april/search.png",
    "page.png": "page/overview.png",
}


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S)


def run_examples(page, folder):
    """Run a page's blocks in order. Neighbouring blocks of one language share a process."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    runnable = [block for block in blocks(page) if block[0] in ("sh", "python")]
    for language, group in groupby(runnable, lambda block: block[0]):
        text = "\n".join(text for _, text in group)
        command = ["bash", "-ec", text]
        if language == "python":
            check = r"assert (said := str(\1)) == r'''\2''', said"
            command = [sys.executable, "-c", re.sub(r"print\((.*)\)  # (.*)", check, text)]
        subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, check=True)


def remake_pictures():
    with tempfile.TemporaryDirectory() as folder:
        run_examples(DOCS / "guides/tutorial.md", folder)
        for name, made in PICTURES.items():
            with Image.open(Path(folder, made)) as picture:
                small = picture.convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE, kmeans=1)
            small.save(DOCS / "images" / name, optimize=True)
        workflow = [sys.executable, "-m", "entroseg", "reproduce", "-o", "papers"]
        subprocess.run([*workflow, "--", "draw_banner"], cwd=folder, check=True)
        shutil.copyfile(Path(folder, "papers", "banner.png"), DOCS / "images" / "banner.png")


if __name__ == "__main__":
    remake_pictures()

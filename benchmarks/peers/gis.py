"""GRASS and SAGA, for 2-D images.

GRASS's import and export of the pixels are not timed. SAGA starts, reads, clusters and writes in
one process, so all of that is.
"""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tifffile

from benchmarks.peers.common import blurred_start, full_rank, unpack
from benchmarks.stopwatch import untimed


def smap(image, classes, *, mask=None, channel_axis=None):
    """GRASS's multiscale i.smap, trained on a blurred start with one Gaussian per class."""
    bands, valid = unpack(image, mask, channel_axis)
    bands = full_rank(bands, valid)
    start = blurred_start(bands, valid, classes)
    with _grass(bands) as grass:
        grass.put("start", start.astype(np.int32))
        signatures = {"group": "bands", "subgroup": "bands", "signaturefile": "classes"}
        grass.run("i.gensigset", trainingmap="start", maxsig=1, **signatures)
        grass.run("i.smap", output="labels", **signatures)
        return grass.get("labels").astype(np.uint8) * valid


def region_growing(image, *, mask=None, channel_axis=None, threshold=0.1, smallest=50):
    """GRASS's i.segment. Its labels are regions, not classes."""
    bands, valid = unpack(image, mask, channel_axis)
    with _grass(bands) as grass:
        settings = {"threshold": threshold, "minsize": smallest, "memory": 4000}
        grass.run("i.segment", group="bands", output="labels", **settings)
        return grass.get("labels") * valid


def isodata(image, *, mask=None, channel_axis=None):
    """SAGA's ISODATA with its defaults: 5 clusters to start with, at most 16, 20 iterations."""
    bands, valid = unpack(image, mask, channel_axis)
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/band{index}.tif" for index in range(len(bands))]
        with untimed():
            for file, band in zip(files, bands, strict=True):
                tifffile.imwrite(file, band)
        options = [f"-FEATURES={';'.join(files)}", f"-CLUSTER={folder}/labels.tif"]
        _run(["saga_cmd", "--cores=1", "imagery_isocluster", "0", *options], HOME=folder)
        with untimed():
            labels = tifffile.imread(f"{folder}/labels.tif")
    return (labels - labels.min() + 1).astype(np.uint8) * valid


class _Grass:
    """A GRASS project in a folder, whose programs are called without GRASS's launcher."""

    def __init__(self, folder, shape):
        self._file, self._shape = Path(folder, "pixels.bin"), shape
        _run(["grass", "-c", "XY", f"{folder}/project", "-e"], HOME=folder)
        base = _run(["grass", "--config", "path"], HOME=folder).strip()
        settings = Path(folder, "settings")
        settings.write_text(f"GISDBASE: {folder}\nLOCATION_NAME: project\nMAPSET: PERMANENT\n")
        self._environment = {
            "GISBASE": base,
            "GISRC": str(settings),
            "GRASS_COMPRESSOR": "LZ4",
            "LD_LIBRARY_PATH": f"{base}/lib",
            "PATH": f"{base}/bin:{os.environ['PATH']}",
        }
        self.run("g.region", n=shape[0], s=0, e=shape[1], w=0, res=1)

    def run(self, program, *flags, **options):
        words = [f"{name}={value}" for name, value in options.items()]
        _run([program, "--quiet", *flags, *words], **self._environment)

    def put(self, name, pixels):
        rows, columns = self._shape
        grid = {
            "north": rows,
            "south": 0,
            "east": columns,
            "west": 0,
            "rows": rows,
            "cols": columns,
        }
        kind = ["-f"] if pixels.dtype.kind == "f" else ["-s", "anull=0"]
        with untimed():
            pixels.tofile(self._file)
            self.run("r.in.bin", *kind, input=self._file, output=name, bytes=4, **grid)

    def get(self, name):
        with untimed():
            self.run("r.out.bin", "-i", input=name, output=self._file, bytes=4)
            return np.fromfile(self._file, np.int32).reshape(self._shape)


@contextmanager
def _grass(bands):
    with tempfile.TemporaryDirectory() as folder:
        names = [f"band{index}" for index in range(len(bands))]
        with untimed():
            grass = _Grass(folder, bands.shape[1:])
        for name, band in zip(names, bands, strict=True):
            grass.put(name, band)
        with untimed():
            grass.run("i.group", group="bands", subgroup="bands", input=",".join(names))
        yield grass


def _run(command, **environment):
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr or done.stdout}")
    return done.stdout

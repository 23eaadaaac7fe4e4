"""Image files for the groups that time the command, and the command itself."""

import atexit
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio

import entroseg

UTM = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 5_700_000)}


def scratch():
    """A new folder, which goes when the process ends."""
    folder = Path(tempfile.mkdtemp(prefix="entroseg-benchmark-"))
    atexit.register(shutil.rmtree, folder)
    return folder


def earlier_release():
    """The variables under which `command` runs the checkout ENTROSEG_OLD, as if installed."""
    if "ENTROSEG_OLD" not in os.environ:
        sys.exit("Set ENTROSEG_OLD to a checkout of release 0.2.")
    unwanted = shutil.ignore_patterns(".*", "results")
    copy = shutil.copytree(os.environ["ENTROSEG_OLD"], scratch() / "old", ignore=unwanted)
    # Snakemake would find this release's logger plugin, which needs this release's package.
    ours = str(Path(entroseg.__file__).parents[1])
    hide = f"import sys; sys.path[:] = [path for path in sys.path if path != {ours!r}]"
    (copy / "workflow" / "sitecustomize.py").write_text(hide)
    compileall.compile_dir(copy / "workflow", quiet=1)
    return {"PYTHONPATH": str(copy / "workflow"), "NUMBA_CACHE_DIR": str(copy / "kernels")}


def command(*arguments, env=None):
    """Run the installed `entroseg` with these further variables, and return its standard error."""
    line = [Path(sys.executable).with_name("entroseg"), *map(str, arguments)]
    done = subprocess.run(line, env=os.environ | (env or {}), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stderr


def write_geotiff(path, shape, rows_at, driver="GTiff", **options):
    """A 16-bit GeoTIFF. `rows_at(top, bottom)` makes its pixels, a slab at a time."""
    with rasterio.open(
        path, "w", driver, *shape[::-1], 1, dtype=np.uint16, **UTM, **options
    ) as file:
        for top in range(0, shape[0], 512):
            bottom = min(top + 512, shape[0])
            file.write(rows_at(top, bottom), 1, window=((top, bottom), (0, shape[1])))

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from entroseg.batch.change import compare_dates
from entroseg.batch.group import segment_samples
from entroseg.batch.shared_model import fit_shared_model
from entroseg.batch.summary import summarise_batch
from entroseg.pipeline.config import load_config
from entroseg.pipeline.home import HOME
from entroseg.pipeline.plan import EVERY_SAMPLE, JOBS, make_plan
from entroseg.pipeline.samples import gather_samples, with_parts


def pytest_collection_modifyitems(items):
    """The cluster's tests mostly wait, so they start first and other workers do the rest."""
    items.sort(key=lambda item: item.path.name != "test_slurm.py")


def save_bands(path, seed=0, means=(60, 120, 180), size=64):
    """Vertical bands with noise of deviation 10. Returns the truth, from 0."""
    truth = np.broadcast_to(np.arange(size) * len(means) // size, (size, size))
    noise = np.random.default_rng(seed).normal(0, 10, truth.shape)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((np.take(means, truth) + noise).clip(0, 255).astype(np.uint8)).save(path)
    return truth.astype(np.uint8)


class Project:
    """A user's folder, with images/ going to out/."""

    def __init__(self, root):
        self.root = root
        self.images = root / "images"
        self.out = root / "out"
        self.environment = dict(os.environ)

    def image(self, name, **how):
        return save_bands(self.images / name, **how)

    def command(self, *arguments):
        return [sys.executable, "-m", "entroseg", *map(str, arguments)]

    def call(self, command, status=0):
        done = subprocess.run(
            command, cwd=self.root, env=self.environment, errors="replace", capture_output=True
        )
        said = done.stdout + done.stderr
        assert done.returncode == status, said
        assert "Traceback" not in said
        return said

    def run(self, *arguments, inputs="images", status=0):
        return self.call(self.command("run", inputs, "-o", self.out, *arguments), status)

    def snakemake(self, *arguments, status=0):
        return self.call([sys.executable, "-m", "snakemake", "--cores=1", *arguments], status)

    def redone(self, *arguments, **how):
        """Run, and name the samples and summaries that were written."""

        def stamps():
            files = {path.parent.name: path for path in self.out.glob("samples/*/summary.json")}
            files |= {"summaries": self.out / "summary.csv", "model": self.out / "model.json"}
            return {name: path.stat().st_ctime_ns for name, path in files.items() if path.exists()}

        before = stamps()
        self.said = self.run(*arguments, **how)
        return {name for name, stamp in stamps().items() if before.get(name) != stamp}

    def run_steps(self, samples="images", **sections):
        """The jobs of a batch of small images in this process, which is quicker than Snakemake."""
        given = {"samples": [str(samples)], "output": str(self.out), **sections}
        config = load_config(given, folder=self.root)
        plan = make_plan(config, with_parts(gather_samples(config), config), set())
        jobs, model = self.out / JOBS, config.shared_model
        if model:
            fit_shared_model(job=jobs / f"{EVERY_SAMPLE}.json", model=model)
        for name in plan.groups:
            files = {"job": jobs / f"{name}.json", "outcomes": jobs / f"{name}.done"}
            segment_samples(**files, folder=self.out, model=model, stages=[])
        batch = {"listing": jobs / "listing.json", "folder": self.out}
        if config.batch.change:
            compare_dates(**batch, table=self.out / "change/change.csv")
        tables = {"table": self.out / "summary.csv", "measured": self.out / "measurements.csv"}
        summarise_batch(**batch, **tables, report=self.out / "report.html")
        return self.summary()

    def summary(self):
        with (self.out / "summary.csv").open(encoding="utf-8", newline="") as file:
            return {row["name"]: row for row in csv.DictReader(file)}

    def labels(self, id):
        return np.asarray(Image.open(self.out / "samples" / id / "labels.png"))

    def results(self, folder=None):
        """The bytes of all that a user would read."""
        folder = folder or self.out
        files = [*folder.glob("samples/**/*"), folder / "summary.csv", folder / "report.html"]
        return {str(f.relative_to(folder)): f.read_bytes() for f in files if f.is_file()}

    def import_first_from(self, folder):
        rest = os.environ.get("PYTHONPATH")
        self.environment["PYTHONPATH"] = f"{folder}{os.pathsep}{rest}" if rest else str(folder)

    def use_a_copy_of_the_code(self):
        code = self.root / "code"
        for name in ("workflow", "data"):
            shutil.copytree(HOME / name, code / name)
        for name in ("Snakefile", "config.yaml"):
            shutil.copy(HOME / name, code)
        self.import_first_from(code / "workflow")
        return code / "workflow"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def module_project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("module"))


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    project = Project(Path(tmp_path_factory.mktemp("first")))
    for seed, name in enumerate("abc"):
        project.image(f"{name}.png", seed=seed)
    project.run()
    return project


@pytest.fixture
def finished(project, first_run):
    """A copy of a finished batch of the samples a, b and c, which share one job."""
    shutil.copytree(first_run.root, project.root, dirs_exist_ok=True)
    return project

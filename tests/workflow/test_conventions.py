"""What Snakemake's users expect of a workflow: its lints, its schema and its progress."""

import logging
import os
import re
import sys

import jsonschema
import pytest
import yaml
from snakemake_interface_logger_plugins.common import LogEvent

from entroseg.pipeline import progress
from entroseg.pipeline.config import read_yaml
from entroseg.pipeline.config_schema import SCHEMA_FILE, config_schema
from entroseg.pipeline.home import HOME, SNAKEFILE

SCHEMA = yaml.safe_load(SCHEMA_FILE.read_bytes())


def test_the_stored_schema_is_the_codes():
    assert config_schema() == SCHEMA, "Run `python -m entroseg.pipeline.config_schema`."


@pytest.mark.parametrize("folder", [".", "tests/stored/0.1", "tests/stored/0.2"])
def test_the_schema_accepts_the_defaults_and_stored_configs(folder):
    jsonschema.validate(read_yaml(HOME / folder / "config.yaml"), SCHEMA)


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ("samples: scans", True),
        ("segmentation: {shading: off, classes: 3}\nextras:", True),
        ("experiments: {thresholds: [otsu, 128], schedules: {stop: entropy}}", True),
        ("segmentation: {clases: 3}", False),
        ("segmentation: {classes: 65}", False),
        ("segmentation: {solver: best}", False),
        ("inputs: {image: a.png}", False),
        ("papers: {annealing: {decays: [0.8, 0.9, 2]}}", False),
    ],
)
def test_the_schema_knows_keys_types_and_limits(text, valid):
    assert jsonschema.Draft202012Validator(SCHEMA).is_valid(yaml.safe_load(text)) == valid


@pytest.mark.slow
@pytest.mark.parametrize("config", ["{}", "{samples: images, experiments: {images: images}}"])
def test_the_only_lint_is_the_lack_of_conda_environments(project, config):
    project.image("a.png")
    (project.root / "mine.yaml").write_text(config)
    lint = ["--lint", "--snakefile", HOME / "workflow/Snakefile", "--configfile", "mine.yaml"]
    titles = set(re.findall(r"^    \* (.*):$", project.snakemake(*lint, status=1), re.M))
    assert titles == {"Specify a conda environment or container for each rule."}


@pytest.mark.slow
def test_a_run_without_a_shared_file_system_is_refused_in_one_line(project):
    project.image("a.png")
    for said in (
        project.run("--", "--shared-fs-usage", "none", status=1),
        project.snakemake("-n", "-s", SNAKEFILE, "--shared-fs-usage", "input-output", status=1),
    ):
        (line,) = (line for line in said.splitlines() if not line.startswith("Using"))
        assert "needs a file system that all jobs share" in line
    assert not project.out.exists() and not (project.root / "results").exists()


@pytest.mark.slow
def test_a_failed_job_shows_its_cause_and_its_command_beside_the_progress(project):
    project.environment["ENTROSEG_DATA"] = str(project.root)
    command = project.command("reproduce", "-o", "out", "--", "downloads/sar/s1_coast.tif")
    said = project.call(command, status=1)
    assert "s1_coast.tif is missing" in said and "Error in rule fetch_image" in said
    assert "--sha256" in said and "Select jobs" not in said


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_a_terminal_gets_one_bar_that_names_the_running_job(monkeypatch):
    import termios

    reader, writer = os.openpty()
    termios.tcsetwinsize(writer, (24, 100))
    monkeypatch.setitem(progress.JOB_TITLES, "out/mosaic", "Zhao 2016: the mosaic")
    with os.fdopen(writer, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        handler = progress.ProgressHandler(None, None)
        for facts in (
            {"event": LogEvent.RUN_INFO, "stats": {"total": 4}},
            {"event": LogEvent.JOB_INFO, "jobid": 1, "output": ["out/mosaic/a"], "rule_name": "a"},
            {"event": LogEvent.PROGRESS, "done": 1, "total": 4},
        ):
            handler.emit(logging.makeLogRecord({"levelno": logging.INFO, **facts}))
        handler.close()
        shown = b""
        while b"\n" not in shown:
            shown += os.read(reader, 1 << 16)
    os.close(reader)
    assert re.search(r"25%.* 1/4 jobs.*Zhao 2016: the mosaic\s*$", shown.decode())
    assert shown.count(b"\n") == 1

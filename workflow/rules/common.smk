# The checked config, and what every rule uses.

import json
import os
from pathlib import Path

from snakemake.utils import min_version

from entroseg.errors import exit_on_mistakes
from entroseg.io.digests import digest
from entroseg.pipeline.code_digest import code_of
from entroseg.pipeline.config import load_config, save_config
from entroseg.pipeline.folder import claim, records_marker, reserve
from entroseg.pipeline.home import HOME, put_command_on_path
from entroseg.pipeline.progress import JOB_TITLES
from entroseg.pipeline.records import STATE
from entroseg.pipeline.slurm import watch_every_cluster
from entroseg.pipeline.run_record import installed_versions
from entroseg.pipeline.storage import check_shared_file_system

min_version("9.27")

put_command_on_path()
watch_every_cluster()

with exit_on_mistakes():
    check_shared_file_system(workflow.storage_settings)
    CONFIG = load_config(config)
    # A cluster's jobs read this file too, but only the process that sent them changes anything.
    if workflow.is_main_process:
        claim(CONFIG.output.resolve())
        records_marker(CONFIG.output)
        if not workflow.output_settings.dryrun:
            save_config(CONFIG)


def out(path):
    """A path inside the output folder."""
    return os.path.normpath(CONFIG.output / path)


def output_folder(_):
    return out(".")


def code(module):
    """A param that changes with a step's code and its libraries' versions."""
    return lambda _: code_of(module)


def content(*files):
    """A param that changes with the files. Snakemake sees no change that leaves their dates."""
    return lambda _: [digest(Path(file)) for file in files]


def as_json(section):
    """One param for a section of the config. Snakemake does not see two params swap values."""
    return lambda _: section.model_dump_json()


def versions(_):
    return json.dumps(installed_versions())


def reported(path, caption, category):
    """An output that `snakemake --report` shows, with a caption of report/captions/."""
    text = HOME / "workflow/report/captions" / f"{caption}.rst"
    return report(out(path), caption=str(text), category=category)


def templates_of(page):
    folders = [HOME / "workflow/report" / name for name in ("common", page)]
    return sorted(path for folder in folders for path in folder.glob("[a-z]*"))


def reserve_names(purpose, *names):
    if workflow.is_main_process:
        with exit_on_mistakes():
            reserve(CONFIG.output, names, purpose)


# An input of each chain's first rule, which makes it run again if Snakemake's records are lost.
RECORDS = out(f"{STATE}/records.json")

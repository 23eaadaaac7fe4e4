"""provenance/NAME.json: the versions and the input files behind a set of results."""

import json
import platform
import re
from functools import cache
from importlib import metadata
from pathlib import Path

from entroseg import __version__
from entroseg.io.digests import digest
from entroseg.io.formats import files_of
from entroseg.pipeline.home import HOME
from entroseg.pipeline.records import write_record


@cache
def installed_versions() -> dict[str, str]:
    """Those of Python, entroseg and each library that it requires."""
    required = [line for line in metadata.requires("entroseg") or [] if ";" not in line]
    names = sorted(re.split(r"[^\w.-]", line)[0] for line in required)
    ours = {"python": platform.python_version(), "entroseg": __version__}
    return ours | {name: metadata.version(name) for name in names}


def record_run(*, files: list[Path], versions: str, folder: Path, record: Path) -> None:
    """Files inside the output `folder` or the workflow are named from there, and others in full."""
    inputs = {}
    for path in files:
        for file in [path] if path.suffix in (".csv", ".yaml", ".json") else files_of(path):
            file = file.resolve()
            top = next(filter(file.is_relative_to, (folder.resolve(), HOME)), None)
            inputs[str(file.relative_to(top) if top else file)] = digest(file)
    write_record(record, {"versions": json.loads(versions), "sha256": inputs}, indent=1)

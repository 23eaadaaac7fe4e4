"""Where the Snakefile, its rules, its data and its command are."""

import os
import shutil
from importlib import metadata
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_CHECKOUT = _PACKAGE.parents[1]

# An editable install bundles a copy too, but that one goes stale.
HOME = _CHECKOUT if _PACKAGE.parent.name == "workflow" else _PACKAGE / "bundled"
SNAKEFILE = HOME / "Snakefile"
PROFILES = HOME / "workflow" / "profiles"


def put_command_on_path() -> None:
    """Make a rule's `entroseg` the one of this install, whose environment need not be active."""
    files = metadata.files("entroseg") or []
    scripts = [Path(file.locate()).resolve() for file in files if file.name == "entroseg"]
    found, path = shutil.which("entroseg"), os.environ.get("PATH", os.defpath)
    if scripts and (found is None or Path(found).resolve() != scripts[0]):
        # Last if that will do, so that the user's own rules keep their `python`.
        folders = [path, str(scripts[0].parent)]
        os.environ["PATH"] = os.pathsep.join(reversed(folders) if found else folders)

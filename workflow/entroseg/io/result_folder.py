"""The folder of one image's results: locked by one run, which replaces only its own files.

summary.json lists the digest of each file that goes with it. It is removed first and put in place
last, so a folder holds a whole result exactly when it holds a summary.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from entroseg.errors import InputError
from entroseg.io.atomic import PARTIAL
from entroseg.io.digests import digest
from entroseg.io.tables.writer import write_json

SUMMARY = "summary.json"
FORMAT = "entroseg-summary"
_LOCK = ".entroseg.lock"
# While files are being swapped there is no summary, and this lists both the old and the new.
_JOURNAL = ".entroseg-journal.json"


def derived_from(raster: Path) -> list[Path]:
    """Where a GIS keeps a raster's statistics and pyramids, which are wrong for its successor."""
    ends = (".aux.xml", ".ovr", ".ovr.aux.xml", ".aux", ".vat.dbf", ".vat.cpg")
    beside = [raster.with_name(raster.name + end) for end in ends]
    beside += [raster.with_suffix(end) for end in (".aux", ".rrd")]
    return beside if raster.suffix.lower() in (".tif", ".tiff", ".png") else []


@dataclass(frozen=True)
class ResultFolder:
    path: Path
    inputs: tuple[Path, ...]

    @property
    def staging(self) -> Path:
        """Where to write the files before `publish`."""
        return self.path / f"{PARTIAL}entroseg"

    def check(self, names: Iterable[str]) -> list[str]:
        """Refuse if writing these would cost an input or another's file. List our earlier files."""
        records = [_read(self.path / name) for name in (SUMMARY, _JOURNAL)]
        ours = {pair for record in records for pair in _listed(record)}
        listed, names = {name for name, _ in ours}, {SUMMARY, *names}
        derived = {each.name for name in names | listed for each in derived_from(Path(name))}
        earlier = []
        for name in sorted(names | listed | derived):
            path = self.path / name
            if not os.path.lexists(path):
                continue
            if path.exists() and any(is_within(source, path) for source in self.inputs):
                raise InputError(f"{path} is an input of this run. Choose another output folder.")
            if name == SUMMARY and records[0]:
                continue
            emptied = name in listed | {SUMMARY} and path.is_file() and not path.stat().st_size
            if emptied or name in derived or (path.exists() and (name, digest(path)) in ours):
                earlier.append(name)
            elif name in names:
                why = "has been changed since" if name in listed else "is not a file that"
                raise InputError(
                    f"{path} {why} entroseg wrote{' it' * (name in listed)}. "
                    "Move it, or choose another output folder."
                )
        return earlier

    def publish(self, summary: dict[str, Any]) -> None:
        """Swap the earlier result for the staged files, which are added to the summary."""
        summary["files"] = {path.name: digest(path) for path in sorted(self.staging.iterdir())}
        write_json(summary, self.staging / SUMMARY)
        earlier = self.check(summary["files"])
        before = {name: digest(self.path / name) for name in earlier}
        journal = {"format": FORMAT, "files": summary["files"], "before": before}
        write_json(journal, self.staging / _JOURNAL)
        (self.staging / _JOURNAL).replace(self.path / _JOURNAL)
        for name in (SUMMARY, *earlier):
            with suppress(FileNotFoundError):  # Moved, as a half-deleted store looks valid.
                (self.path / name).replace(self.staging / f"old-{name}")
        for name in (*summary["files"], SUMMARY):
            (self.staging / name).replace(self.path / name)
        (self.path / _JOURNAL).unlink()


@contextmanager
def result_folder(path: Path, inputs: Iterable[Path]) -> Iterator[ResultFolder]:
    """Hold the folder. The system frees the lock when a process ends, even by `kill -9`."""
    folder, is_new = ResultFolder(path, tuple(inputs)), not path.exists()
    if not is_new and not path.is_dir():
        raise InputError(f"{path} is a file, and the output must be a folder.")
    path.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(path / _LOCK, timeout=0):
            try:
                shutil.rmtree(folder.staging, ignore_errors=True)
                folder.staging.mkdir()
                yield folder
            finally:
                shutil.rmtree(folder.staging, ignore_errors=True)
                with suppress(OSError):
                    (path / _LOCK).unlink()
    except Timeout:
        raise InputError(
            f"{path} is in use by another run. Wait for it, or choose another output folder."
        ) from None
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
    finally:
        if is_new:
            with suppress(OSError):  # It goes only if a failure left it empty.
                path.rmdir()


def result_files(folder: Path) -> set[str]:
    """The names in a folder that belong to a result of ours."""
    records = [_read(folder / name) for name in (SUMMARY, _JOURNAL)]
    return {name for record in records for name, _ in _listed(record)}


def is_within(source: Path, path: Path) -> bool:
    return path.samefile(source) or (path.is_dir() and path.resolve() in source.resolve().parents)


def _read(path: Path) -> dict[str, Any]:
    """One of our records, or nothing if the file is missing or another's."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) and record.get("format") == FORMAT else {}


def _listed(record: dict[str, Any]) -> list[tuple[str, str]]:
    pairs = [*record.get("files", {}).items(), *record.get("before", {}).items()]
    return [(name, sha256) for name, sha256 in pairs if Path(name).name == name]

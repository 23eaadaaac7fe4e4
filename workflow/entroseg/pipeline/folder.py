"""A run's output folder: its lock, the names that are ours, and copies of edited results."""

import logging
import os
import shutil
import threading
import time
import uuid
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from entroseg.errors import InputError
from entroseg.io.digests import digest
from entroseg.pipeline.records import STATE, read_record, write_record

RUN = f"{STATE}/run.json"
"""Names the run that has the folder. Each run writes it anew."""
_OWNERS = "provenance/folder.json"
_WRITTEN = "provenance/written.json"
_RUN_VARIABLE = "ENTROSEG_RUN"


@cache
def claim(folder: Path) -> object:
    """Hold the folder until this process ends. The system frees the lock even after `kill -9`."""
    from filelock import FileLock, Timeout

    run = uuid.uuid4().hex
    if not (folder / STATE).exists() and not reserved(folder):
        for name in ("config.yaml", "folder.json", "samples"):
            if os.path.lexists(path := folder / "provenance" / name):
                raise InputError(f"{path} is not entroseg's. Choose another output folder.")
    try:
        (folder / STATE).mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / STATE / "lock", timeout=0, thread_local=False)
        lock.acquire()
        write_record(folder / RUN, {"run": run, "process": os.getpid()})
    except Timeout:
        process = read_record(folder / RUN).get("process", "unknown")
        raise InputError(
            f"{folder} is in use by another run (process {process}). "
            "Wait for it, or choose another output folder."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    os.environ[_RUN_VARIABLE] = f"{run} {folder}"
    return lock


def stop_if_superseded() -> None:
    """End a job whose run was killed, once a newer run has the folder."""
    run, _, folder = os.environ.get(_RUN_VARIABLE, "").partition(" ")
    if run and read_record(Path(folder, RUN)).get("run", run) != run:
        os._exit(1)


def watch_for_a_newer_run() -> None:
    def watch() -> None:
        while True:
            time.sleep(0.2)
            stop_if_superseded()

    stop_if_superseded()
    threading.Thread(target=watch, daemon=True).start()


def records_marker(folder: Path) -> Path:
    """A file that is newer than every result of which Snakemake has no record.

    Snakemake takes a result as current when `.snakemake/` has been deleted, or lies in another
    working folder. With this file as an input, the first rules of each chain run again instead.
    """
    ours, marker = Path(".snakemake/entroseg.json"), folder / STATE / "records.json"
    records = read_record(ours).get("id") or uuid.uuid4().hex
    write_record(ours, {"id": records})
    if read_record(marker).get("id") != records:
        write_record(marker, {"id": records, "since": time.time()})
    return marker


def reserved(folder: Path) -> dict[str, str]:
    """The names at the top of the folder that are ours, each with what it is for."""
    return read_record(folder / _OWNERS)


def reserve(folder: Path, names: Iterable[str], purpose: str) -> None:
    """Snakemake deletes a job's outputs, so refuse names that hold anything else."""
    owners = reserved(folder)
    for name in names:
        if owners.get(name) != purpose and os.path.lexists(folder / name):
            why = f"holds the results of {owners[name]}" if name in owners else "is not entroseg's"
            raise InputError(f"{folder.resolve() / name} {why}. Choose another output folder.")
        owners[name] = purpose
    write_record(folder / _OWNERS, owners, indent=1)


def note_written(folder: Path, *names: str) -> None:
    """Record these files as they were written, for `keep_edits`."""
    digests = {name: digest(folder / name) for name in names}
    write_record(folder / _WRITTEN, read_record(folder / _WRITTEN) | digests, indent=1)


def keep_edits(folder: Path, names: Iterable[str]) -> None:
    """Copy aside each of these files that was changed since it was written: a rerun replaces it."""
    written = read_record(folder / _WRITTEN)
    for path in (folder / name for name in names):
        if path.is_file() and (now := digest(path)) != written.get(path.name):
            copy = path.with_stem(f"{path.stem}-edited-{now[:8]}")
            if path.name not in written:  # Its run kept no record, so it may be as it was.
                copy = folder / "provenance" / f"earlier-{now[:8]}-{path.name}"
            if not copy.exists():
                shutil.copyfile(path, copy)
                logging.getLogger("entroseg").warning("%s is kept as %s.", path.name, copy)


def retire(folder: Path, name: str) -> None:
    """Move a result that no longer applies to provenance/, and give up its name."""
    owners = reserved(folder)
    if owners.pop(name, None):
        if (folder / name).exists():
            (folder / name).replace(folder / "provenance" / f"earlier-{name}")
        write_record(folder / _OWNERS, owners, indent=1)

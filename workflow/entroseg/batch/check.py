"""Failed samples become an exit status here, after the others have finished."""

import csv
from pathlib import Path

from entroseg.errors import InputError
from entroseg.pipeline.provenance import Provenance
from entroseg.pipeline.records import STATE

PASSED = f"{STATE}/no_sample_failed"
_FAILURES_SHOWN = 20


def check_samples(*, table: Path, passed: Path) -> None:
    with table.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    failed = [row for row in rows if row["status"] == "failed"]
    report = table.absolute().with_name("report.html")
    empty, warned = (sum(row["status"] == each for row in rows) for each in ("empty", "warning"))
    tally = f"{len(rows) - len(failed) - empty} of {len(rows)}"
    tally += f", {warned} with a warning" * bool(warned) + f", with {empty} empty" * bool(empty)
    print(f"Segmented {tally}. Open {report}")
    if failed:
        causes = [f"  {row['name']}: {row['error']}" for row in failed[:_FAILURES_SHOWN]]
        raise InputError("\n".join([f"{len(failed)} failed; see {table}.", *causes]))
    passed.touch()


def explain_missing_file(*, folder: Path, sample: str, file: str) -> None:
    record = Provenance(folder, None).read(sample)
    if "error" in record:
        raise InputError(f"The sample {sample} failed: {record['error']}")
    if "empty" in record:
        raise InputError(f"The sample {sample} has no pixel that counts, and so no files.")
    raise InputError(f"The sample {sample} has no {file}. It has {', '.join(record['bytes'])}.")

"""A batch's tables, and the rows of its report."""

import csv
from pathlib import Path
from typing import Any

import pandas as pd

from entroseg.batch.comparison import (
    Row,
    class_name,
    measurements,
    pooled_confusion,
    segmented,
    unlike_the_rest,
)
from entroseg.batch.report import render_report
from entroseg.batch.thumbnails import SMALL_BATCH, data_address, planes_in, thumbnails_of, tree_of
from entroseg.classes.table import name_key
from entroseg.io.atomic import write_text
from entroseg.io.names import in_natural_order
from entroseg.io.result_folder import SUMMARY
from entroseg.io.tables.writer import write_csv
from entroseg.pipeline.folder import note_written, retire
from entroseg.pipeline.provenance import Provenance
from entroseg.pipeline.records import read_record

_COUNTS = ["n_classes", "pixels", "masked_pixels", "unclassified_pixels"]
_MASKED = ["masked_area", "masked_volume", "masked_unit"]
_KEPT = [*_COUNTS, *_MASKED, "converged", "stop_reason", "warnings", "misfit", "entropy"]
_KEPT += ["classes", "regions", "truth", "image", "reading", "versions"]
_MEASURES = ["radiometric", "spatial", "joint", "accuracy", "kappa", "mean_iou"]
_COLUMNS = ["name", "id", "status", "n_classes", "converged", *_COUNTS[1:], *_MASKED, "misfit"]
_COLUMNS += [*_MEASURES, "warnings", "unlike", "error"]
_POOLED = "pooled_confusion.csv"
_POOR_KAPPA = 0.4


def summarise_batch(
    *, listing: Path, folder: Path, table: Path, measured: Path, report: Path
) -> None:
    batch, provenance = read_record(listing), Provenance(folder, None)
    shared = batch["model"] == "shared"
    if batch["model"] is None:
        retire(folder, "model.json")
    embedded = len(batch["samples"]) <= SMALL_BATCH
    rows = [each | outcome_of(provenance, each["id"], embedded) for each in batch["samples"]]
    spellings: dict[str, str] = {}
    for each in (each for row in rows for each in row.get("classes", []) if each["name"]):
        each["name"] = spellings.setdefault(name_key(each["name"]), each["name"])
    same_classes = _have_the_same_classes(rows, shared)
    unlike = unlike_the_rest(rows, same_classes)
    for row in rows:
        row["distance"], row["unlike"] = unlike.get(row["id"], (0, ""))
    write_csv(_table(rows, same_classes), table)
    write_csv(measurements(rows), measured)
    written = [table.name, measured.name]
    (folder / _POOLED).unlink(missing_ok=True)
    if (confusion := pooled_confusion(rows, folder, same_classes)) is not None:
        write_csv(confusion.add_prefix("truth_"), folder / _POOLED, index=True)
        written.append(_POOLED)
    change = read_record(folder / "change" / SUMMARY) if batch.get("change") else None
    write_text(report, render_report(rows, shared, same_classes, confusion, change))
    note_written(folder, *written)


def outcome_of(provenance: Provenance, id: str, embedded: bool = False) -> Row:
    record = provenance.read(id)
    if error := record.get("error"):
        return {"status": "failed", "error": error}
    if "empty" in record:
        return {"status": "empty", "pixels": 0, **record["empty"]}
    summary = read_record(provenance.results(id) / SUMMARY)
    if (truth := summary["truth"]) and truth["kappa"] < _POOR_KAPPA:
        summary["warnings"].append(
            f"It agrees poorly with its truth: kappa is {truth['kappa']:.2f}."
        )
    status = "warning" if summary["warnings"] or not summary["converged"] else "ok"
    return {key: summary[key] for key in _KEPT if key in summary} | {
        "status": status if summary["pixels"] or summary.get("unclassified_pixels") else "empty",
        "files": sorted([*summary["files"], SUMMARY]),
        "thumbnails": [data_address(path) for path in thumbnails_of(provenance.folder, id)],
        "planes": summary["image"]["shape"][2:] and planes_in(provenance.folder, id),
        "tree": tree_of(provenance.folder, id, embedded=embedded),
        "saved_model": summary["inputs"].get("model", {}).get("sha256"),
        "supervised": summary["zone_labels"] is not None,
        "curves": _curves(provenance.results(id) / "trace.csv"),
    }


def _have_the_same_classes(samples: list[Row], shared: bool) -> bool:
    """Whether a label means the same in all: by one model, or by the user's zones or names."""
    done = segmented(samples)
    models = {sample["saved_model"] for sample in done}
    told = all(s["supervised"] or all(row["name"] for row in s["classes"]) for s in done)
    return shared or told or (len(models) == 1 and None not in models)


def _curves(trace: Path) -> dict[str, list[tuple[int, float]]]:
    """Each class's spatial entropy by iteration."""
    curves: dict[str, list[tuple[int, float]]] = {}
    with trace.open(newline="") as file:
        for row in csv.DictReader(file):
            point = int(row["iteration"]), round(float(row["spatial"] or 0), 4)
            curves.setdefault(row["label"], []).append(point)
    return curves


def _table(samples: list[Row], shared: bool) -> pd.DataFrame:
    def measures(sample: Row) -> dict[str, Any]:
        scores = (sample["entropy"] if sample.get("pixels") else {}) | (sample.get("truth") or {})
        return {name: scores.get(name) for name in _MEASURES}

    rows = [s | measures(s) | {"warnings": " ".join(s.get("warnings", []))} for s in samples]
    table = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COUNTS, "Int64"))
    table = table.drop(columns=[name for name in _MASKED if table[name].isna().all()])
    shares = _fractions(samples) if shared else []
    labels = in_natural_order({key for row in shares for key in row})
    fractions = pd.DataFrame(shares, columns=labels).fillna(0.0)
    if shared:
        fractions.loc[table["pixels"].fillna(0).to_numpy() == 0] = None
    notes = pd.DataFrame([dict(sample["notes"]) for sample in samples], dtype=object)
    notes.columns = [f"note {c}" if c in (*_COLUMNS, *labels) else c for c in notes.columns]
    return pd.concat([table, fractions, notes], axis="columns")


def _fractions(samples: list[Row]) -> list[dict[str, float]]:
    """Columns go by label if each label is one class in all samples, and else by name or code."""
    pairs = {(row["label"], class_name(row)) for s in samples for row in s.get("classes", [])}
    by_label = len(pairs) == len(dict(pairs)) == len({name for _, name in pairs})
    return [
        {
            f"fraction_{row['label'] if by_label else class_name(row)}": row["fraction"]
            for row in sample.get("classes", [])
        }
        for sample in samples
    ]

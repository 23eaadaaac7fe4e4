"""A batch's summary.csv, measurements.csv and report.html."""

import csv
import re
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from entroseg.batch.comparison import (
    Row,
    class_name,
    first_band,
    measurements,
    unlike_the_rest,
)
from entroseg.batch.thumbnails import data_address, thumbnails_of, tree_of
from entroseg.classes.table import name_key
from entroseg.io.atomic import write_text
from entroseg.io.names import in_natural_order
from entroseg.io.result_folder import SUMMARY
from entroseg.io.tables.writer import write_csv
from entroseg.pipeline.folder import note_written, retire
from entroseg.pipeline.home import HOME
from entroseg.pipeline.provenance import Provenance
from entroseg.pipeline.records import read_record

_KEPT = ["n_classes", "converged", "stop_reason", "warnings", "pixels", "masked_pixels"]
_KEPT += ["entropy", "classes", "truth", "image", "reading", "versions"]
_MEASURES = ["radiometric", "spatial", "joint", "accuracy", "kappa", "mean_iou"]
_COUNTS = ["n_classes", "pixels", "masked_pixels"]
_COLUMNS = ["name", "id", "status", "n_classes", "converged", "pixels", "masked_pixels"]
_COLUMNS += [*_MEASURES, "warnings", "unlike", "error"]
_CHART = (200, 90)
_CURVE_POINTS = 40
_POOR_KAPPA = 0.4
# A larger batch links to the pictures of its sliders, or the page would be slow to open.
_MOST_EMBEDDED = 100


def summarise_batch(
    *, listing: Path, folder: Path, table: Path, measured: Path, report: Path
) -> None:
    batch, provenance = read_record(listing), Provenance(folder, None)
    shared = batch["model"] == "shared"
    if batch["model"] is None:
        retire(folder, "model.json")
    embedded = len(batch["samples"]) <= _MOST_EMBEDDED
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
    write_text(report, render_report(rows, shared))
    note_written(folder, table.name, measured.name)


def render_report(rows: list[Row], shared: bool) -> str:
    template = HOME / "workflow/report/batch.html"
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(chart=_chart, shown_columns=_shown_columns)
    done = [row for row in rows if "error" not in row]
    return environment.from_string(template.read_text(encoding="utf-8")).render(
        samples=rows,
        shared=shared,
        same_classes=_have_the_same_classes(rows, shared),
        shares=_shares(done),
        statuses=Counter(row["status"] for row in rows),
        counts=sorted(Counter(row["n_classes"] for row in done).items()),
        accuracies=[row["truth"]["accuracy"] for row in done if row["truth"]],
        versions=done[0]["versions"] if done else {},
    )


def outcome_of(provenance: Provenance, id: str, embedded: bool = False) -> Row:
    if error := provenance.read(id).get("error"):
        return {"status": "failed", "error": error}
    summary = read_record(provenance.results(id) / SUMMARY)
    if (truth := summary["truth"]) and truth["kappa"] < _POOR_KAPPA:
        summary["warnings"].append(
            f"It agrees poorly with its truth: kappa is {truth['kappa']:.2f}."
        )
    return {key: summary[key] for key in _KEPT} | {
        "status": "warning" if summary["warnings"] or not summary["converged"] else "ok",
        "files": sorted([*summary["files"], SUMMARY]),
        "thumbnails": [data_address(path) for path in thumbnails_of(provenance.folder, id)],
        "tree": tree_of(provenance.folder, id, embedded=embedded),
        "saved_model": summary["inputs"].get("model", {}).get("sha256"),
        "supervised": summary["zone_labels"] is not None,
        "curves": _curves(provenance.results(id) / "trace.csv"),
    }


def _have_the_same_classes(samples: list[Row], shared: bool) -> bool:
    """Whether a label means the same in all: by one model, or by the user's zones or names."""
    done = [sample for sample in samples if "error" not in sample]
    models = {sample["saved_model"] for sample in done}
    told = all(s["supervised"] or all(row["name"] for row in s["classes"]) for s in done)
    return shared or told or (len(models) == 1 and None not in models)


def _shares(samples: list[Row]) -> dict[str, Any]:
    """What the chart of shares draws. Pairs keep their order, and take any text as a key."""
    rows = sorted((row for s in samples for row in s["classes"]), key=lambda row: row["label"])
    return {
        "classes": list({class_name(row): row["colour"] for row in rows}.items()),
        "columns": list(dict.fromkeys(heading for s in samples for heading, _ in s["notes"])),
        "samples": [
            {
                "id": sample["id"],
                "name": sample["name"],
                "notes": sample["notes"],
                "shares": [(class_name(r), round(r["fraction"], 5)) for r in sample["classes"]],
            }
            for sample in samples
        ],
    }


def _curves(trace: Path) -> dict[str, list[tuple[int, float]]]:
    """Each class's spatial entropy by iteration, thinned to what a small chart can show."""
    curves: dict[str, list[tuple[int, float]]] = {}
    with trace.open(newline="") as file:
        for row in csv.DictReader(file):
            point = int(row["iteration"]), round(float(row["spatial"] or 0), 4)
            curves.setdefault(row["label"], []).append(point)
    return {
        label: [*points[: -1 : 1 + len(points) // _CURVE_POINTS], points[-1]]
        for label, points in curves.items()
    }


def _table(samples: list[Row], shared: bool) -> pd.DataFrame:
    def measures(sample: Row) -> dict[str, Any]:
        scores = sample.get("entropy", {}) | (sample.get("truth") or {})
        return {name: scores.get(name) for name in _MEASURES}

    rows = [s | measures(s) | {"warnings": " ".join(s.get("warnings", []))} for s in samples]
    table = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COUNTS, "Int64"))
    shares = _fractions(samples) if shared else []
    labels = in_natural_order({key for row in shares for key in row})
    fractions = pd.DataFrame(shares, columns=labels).fillna(0.0)
    if shared:
        fractions.loc[table["status"] == "failed"] = None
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


def _shown_columns(classes: list[dict[str, Any]]) -> dict[str, str]:
    """The headings of the size and the first band's statistics. classes.csv has the rest."""
    shown = {}
    for column in classes[0]:
        if size := re.fullmatch(r"(area|volume)_(.*)[23]", column):
            shown[column] = f"{size[1]} ({size[2]}{'²' if size[1] == 'area' else '³'})"
    for name in ("mean", "deviation", "radiometric", "spatial"):
        shown[first_band(classes[0], name)] = name
    return shown


def _chart(
    curves: dict[str, list[tuple[int, float]]], classes: list[dict[str, Any]]
) -> dict[str, Any]:
    """The curves as SVG points, with the entropy's axis from zero."""
    points = [point for curve in curves.values() for point in curve]
    iterations = [iteration for iteration, _ in points] or [0]
    first, last = min(iterations), max(iterations)
    top = max((bits for _, bits in points), default=0)
    width, height = _CHART

    def place(iteration: int, bits: float) -> str:
        across = (iteration - first) / (last - first or 1)
        return f"{width * across:.0f},{height * (1 - bits / (top or 1)):.0f}"

    lines = [
        (row["colour"], " ".join(place(*point) for point in curves.get(str(row["label"]), [])))
        for row in classes
    ]
    return {"lines": lines, "first": first, "last": last, "top": top}

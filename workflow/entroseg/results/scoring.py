"""A result against its truth: by name or code where labels mean something, else by matching."""

from collections import Counter
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.classes.table import MAX_LABEL, Class, ClassTable, listed
from entroseg.compiled.threads import each_tile
from entroseg.errors import InputError
from entroseg.io.inputs import OpenedInputs
from entroseg.io.tables.writer import Columns, write_csv
from entroseg.measure.agreement import Confusion, count_agreement
from entroseg.results.areas import why_no_estimate, write_areas
from entroseg.source import Source, Window
from entroseg.tiles import tiles

# If matching the classes freely gains this much accuracy, the truth may be numbered otherwise.
_SUSPECT = 0.25


def write_scores(
    folder: Path, inputs: OpenedInputs, labels: Source, table: ClassTable, sizes: Columns
) -> tuple[dict[str, Any], list[str]]:
    """Write the tables. Return the overall scores, and any warnings. `sizes` is classes.csv."""
    path, shapes = inputs.paths["truth"], inputs.truth_shapes
    confusion, left_out = _confusion(inputs, labels)
    present = confusion.truths.tolist()
    classes = (
        inputs.truth_classes
        if shapes
        else {v: inputs.truth_classes.get(v, Class(v)) for v in present}
    )
    if not shapes and table.is_supervised and not table.numbered(0):
        classes.pop(0, None)  # As in the zones, it is unlabelled.
    by, numbers, warnings = _numbers(classes, table, path)
    best = confusion.matched().accuracy if confusion.counts.any() else 0
    confusion = _with_truths(confusion, numbers)
    if not confusion.counts.any():
        trained = "only training pixels, which are not scored"
        what = trained if left_out["training"] else "none of the pixels that count"
        raise InputError(f"{path}: it labels {what}.")
    names = {numbers[value]: each.name for value, each in classes.items() if each.name}
    if by == "matching":
        matching, scored = confusion.matching(), confusion.matched()
    else:
        scored = confusion
        if best > scored.accuracy + _SUSPECT:
            warnings.append(
                f"By {by} the truth agrees on {scored.accuracy:.0%}, but with its classes matched "
                f"freely on {best:.0%}. Are both numbered alike?"
            )
        matching = {label: label for label in table.names if label in confusion.truths}
        names |= {label: name for label, name in table.names.items() if name}
    counts = {}
    if shapes:
        if lost := [each for value, each in classes.items() if value not in present]:
            warnings.append(f"No pixel is scored of the truth's classes {listed(lost)}.")
        if shapes.are_points:
            given = int(np.isin(shapes.given, list(classes)).sum())
            off = given - int(np.isin(shapes.points()[1], list(classes)).sum())
            counts = {"points": given, "points_off_image": off, "points_masked": left_out["masked"]}
            if off or left_out["masked"]:
                warnings.append(
                    f"Of the truth's {given} points, {off} lie off the image and "
                    f"{left_out['masked']} on missing pixels. They are not scored."
                )
    matrix, scores = confusion.matrix().add_prefix("truth_"), scored.per_class()
    label_of = {truth: label for label, truth in matching.items()}
    scores.insert(0, "label", [label_of.get(truth, np.nan) for truth in scores.index])
    if any(table.names.values()):
        matrix.insert(0, "name", [table.names[label] for label in matrix.index])
    if names:
        scores.insert(1, "name", [names.get(truth, "") for truth in scores.index])
    write_csv(matrix, folder / "confusion.csv", index=True)
    write_csv(scores, folder / "accuracy.csv", index=True)
    estimate: dict[str, Any] = {"reason": why_no_estimate(inputs, labels)}
    if not estimate["reason"]:
        estimate, few = write_areas(folder / "areas.csv", inputs, sizes, confusion, matching, names)
        warnings += few
    return {
        "accuracy": scored.accuracy,
        "kappa": scored.kappa,
        "mean_iou": scored.mean_iou,
        "pixels": confusion.counts.sum(),
        "training_pixels": left_out["training"],
        **counts,
        "scored_by": by,
        "matching": matching,
        "estimate": estimate,
    }, warnings


def _numbers(
    classes: dict[int, Class], table: ClassTable, path: Path
) -> tuple[str, dict[int, int], list[str]]:
    """How the truth is scored, the number that each of its values is scored as, and warnings."""
    given, warnings = list(classes.values()), []
    has_names = any(table.named(each.name) for each in given)
    if not has_names and not table.is_supervised:
        return "matching", {v: v if c.code is None else c.code for v, c in classes.items()}, []
    by_code = table.find([replace(each, name="") for each in given])
    rows = table.find(given) if has_names else by_code
    if not has_names and any(each.code is None for each in given):
        raise InputError(
            f"{path}: none of its classes ({listed(given)[:200]}) is one of the zones' "
            f"({listed(table.rows)}). Name another field with --truth-field."
        )
    if not has_names and any(row.code is None for row in list(filter(None, rows)) or table.rows):
        raise InputError(
            f"{path}: its classes are numbers, and the zones' are names. Give a "
            "--class-field of numbers, or a legend with the label of each name."
        )
    if not has_names and any(
        c.name and row and row.zone for c, row in zip(given, rows, strict=True)
    ):
        warnings.append("The truth and the zones share no name, so they are compared by code.")
    if unknown := [each for each, row in zip(given, rows, strict=True) if row is None]:
        warnings.append(f"The truth's classes {listed(unknown)[:200]} are not in the map.")
    spare = count(max([MAX_LABEL, *(each.code or 0 for each in given)]) + 1)

    def number(each: Class, row: Class | None) -> int:
        if row is not None:
            return int(table.lookup[row.label])
        return next(spare) if each.code is None or each.code in table.labels else each.code

    by = "number" if table.is_supervised and rows == by_code else "name"
    return by, dict(zip(classes, map(number, given, rows), strict=True)), warnings


def _with_truths(confusion: Confusion, numbers: dict[int, int]) -> Confusion:
    """With the true classes renumbered, and without those that have no number."""
    kept = np.isin(confusion.truths, list(numbers))
    renamed = np.array([numbers[truth] for truth in confusion.truths[kept].tolist()], np.int64)
    truths, places = np.unique(renamed, return_inverse=True)
    counts = np.zeros((len(confusion.labels), len(truths)), np.int64)
    np.add.at(counts.T, places, confusion.counts.T[kept])
    return Confusion(confusion.labels, truths, counts)


def _confusion(inputs: OpenedInputs, labels: Source) -> tuple[Confusion, Counter[str]]:
    """Of the pixels or points that are scored, and how many were `training` or `masked`."""
    truth, zones, shapes = inputs.truth, inputs.trained, inputs.truth_shapes
    points = shapes.points() if shapes and shapes.are_points else None
    assert truth is not None

    def compare(window: Window) -> tuple[Confusion, Counter[str]]:
        given = labels.read(window)[0][0]
        trained = np.zeros(given.shape, bool) if zones is None else zones.read(window)[0][0] != 0
        if points is None:
            (values,), known = truth.read(window)
        else:
            places = points[0] - [part.start for part in window]
            inside = ((places >= 0) & (places < given.shape)).all(axis=1)
            at = tuple(places[inside].T)
            given, trained, values = given[at], trained[at], points[1][inside]
        if shapes:
            known = np.isin(values, list(inputs.truth_classes))
        known = np.ones(given.shape, bool) if known is None else known
        counted = known & (given > 0)
        left_out = Counter(
            training=int((counted & trained).sum()), masked=int((known ^ counted).sum())
        )
        return count_agreement(given, values, mask=counted & ~trained), left_out

    parts = each_tile(compare, tiles(labels.shape), "Scoring")
    confusion, left_out = next(parts)
    for part, more in parts:
        confusion, left_out = confusion + part, left_out + more
    return confusion, left_out

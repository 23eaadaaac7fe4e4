"""A result against its truth: by number or name where labels mean something, else by matching."""

from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.compiled.threads import each_tile
from entroseg.errors import InputError
from entroseg.io.inputs import OpenedInputs
from entroseg.io.tables.writer import write_csv
from entroseg.legend import MAX_LABEL, Legend, listed
from entroseg.measure.agreement import Confusion, count_agreement
from entroseg.prediction.fitted import Fitted
from entroseg.source import Source, Window
from entroseg.tiles import tiles

# The gain from matching freely that points to a slip in the numbering.
_SUSPECT = 0.25


def write_scores(
    folder: Path, inputs: OpenedInputs, labels: Source, model: Fitted
) -> tuple[dict[str, Any], list[str]]:
    """Write confusion.csv and accuracy.csv. Return the overall scores, and any warning."""
    legend, warnings = model.full_legend, []
    confusion, left_out = _confusion(inputs, labels)
    names = dict(inputs.truth_shapes.names) if inputs.truth_shapes else {}
    by, numbers = _meaning(inputs, model, confusion.truths.tolist(), names)
    if by == "matching":
        matching, scored = confusion.matching(), confusion.matched()
    else:
        best = confusion.matched().accuracy
        scored = confusion = _with_truths(confusion, numbers)
        if not confusion.counts.any():
            raise InputError(
                f"{inputs.paths['truth']}: it labels only training pixels, which are not scored."
            )
        if best > scored.accuracy + _SUSPECT:
            warnings.append(
                f"By {by} the truth agrees on {scored.accuracy:.0%}, but with its classes matched "
                f"freely on {best:.0%}. Are both numbered alike?"
            )
        matching = {label: label for label in legend.names if label in confusion.truths}
        names = {numbers[truth]: name for truth, name in names.items() if truth in numbers}
        names |= {label: name for label, name in legend.names.items() if name}
    matrix, scores = confusion.matrix().add_prefix("truth_"), scored.per_class()
    label_of = {truth: label for label, truth in matching.items()}
    scores.insert(0, "label", [label_of.get(truth, np.nan) for truth in scores.index])
    if any(legend.names.values()):
        matrix.insert(0, "name", [legend.names[label] for label in matrix.index])
    if names:
        scores.insert(1, "name", [names.get(truth, "") for truth in scores.index])
    write_csv(matrix, folder / "confusion.csv", index=True)
    write_csv(scores, folder / "accuracy.csv", index=True)
    return {
        "accuracy": scored.accuracy,
        "kappa": scored.kappa,
        "mean_iou": scored.mean_iou,
        "pixels": confusion.counts.sum(),
        "training_pixels": left_out,
        "scored_by": by,
        "matching": matching,
    }, warnings


def _meaning(
    inputs: OpenedInputs, model: Fitted, truths: list[int], names: dict[int, str]
) -> tuple[str, dict[int, int]]:
    """How the truth is scored, and the label that each of its classes stands for."""
    legend, shapes = model.full_legend, inputs.truth_shapes
    found = {truth: legend.label_named(name) for truth, name in names.items()}
    taught = [entry.zone for entry in legend.entries if entry.zone]
    label_of = dict(zip(model.zone_labels or (), model.labels, strict=False))
    spare = count(max(MAX_LABEL, *truths) + 1)
    if any(found.values()):
        same_numbers = bool(shapes and shapes.numbered) and all(
            label in (label_of.get(truth), None) for truth, label in found.items()
        )
        if not (same_numbers and model.zone_labels):
            return "name", {t: _merged(legend, found[t] or next(spare)) for t in truths}
    elif model.zone_labels is None:
        return "matching", {}
    elif shapes and not shapes.numbered:
        raise InputError(
            f"{shapes.path}: none of its classes ({listed(names.values())[:200]}) is one of the "
            f"zones' ({listed(taught or model.labels)}). Name another field with --truth-field."
        )
    elif inputs.zone_shapes and not inputs.zone_shapes.numbered and not inputs.edits:
        raise InputError(
            f"{inputs.paths['truth']}: its classes are numbers, and the zones' are names. Give a "
            "--class-field of numbers, or a legend with the label of each name."
        )
    label_of |= {t: next(spare) for t in truths if t in model.labels and t not in label_of}
    # As in the zones, 0 is unlabelled.
    return "number", {t: _merged(legend, label_of.get(t, t)) for t in truths if t}


def _merged(legend: Legend, label: int) -> int:
    return int(legend.lookup[label]) if 0 <= label <= MAX_LABEL else label


def _with_truths(confusion: Confusion, numbers: dict[int, int]) -> Confusion:
    """With the true classes renumbered, and without those that have no number."""
    kept = np.isin(confusion.truths, list(numbers))
    renamed = np.array([numbers[truth] for truth in confusion.truths[kept].tolist()], np.int64)
    truths, places = np.unique(renamed, return_inverse=True)
    counts = np.zeros((len(confusion.labels), len(truths)), np.int64)
    np.add.at(counts.T, places, confusion.counts.T[kept])
    return Confusion(confusion.labels, truths, counts)


def _confusion(inputs: OpenedInputs, labels: Source) -> tuple[Confusion, int]:
    """Of the pixels or points that were not trained on, and how many were."""
    truth, zones = inputs.truth, inputs.trained
    points = inputs.truth_shapes.points() if inputs.truth_shapes else None
    assert truth is not None

    def compare(window: Window) -> tuple[Confusion, int]:
        given = labels.read(window)[0][0]
        trained = np.zeros(given.shape, bool) if zones is None else zones.read(window)[0][0] != 0
        if points is None:
            (values,), known = truth.read(window)
        else:
            places = points[0] - [part.start for part in window]
            inside = ((places >= 0) & (places < given.shape)).all(axis=1)
            at = tuple(places[inside].T)
            given, trained, values, known = given[at], trained[at], points[1][inside], None
        counted = given > 0 if known is None else (given > 0) & known
        agreement = count_agreement(given, values, mask=counted & ~trained)
        return agreement, int(np.count_nonzero(counted & trained))

    parts = each_tile(compare, tiles(labels.shape), "Scoring")
    confusion, left_out = next(parts)
    for part, trained in parts:
        confusion, left_out = confusion + part, left_out + trained
    if not confusion.counts.any():
        what = (
            "only training pixels, which are not scored"
            if left_out
            else "none of the pixels that count"
        )
        raise InputError(f"{inputs.paths['truth']}: it labels {what}.")
    return confusion, left_out

"""From each version of the saved model to the next."""

from itertools import zip_longest
from typing import Any

from entroseg.classes.table import MAX_LABEL
from entroseg.models.densities import STUDENT_TAIL

Record = dict[str, Any]


def _from_version_1(record: Record) -> Record:
    """It held one cut, whose classes also shaped the bias field."""
    cut = {key: record.pop(key) for key in ("classifier", "converged", "stop_reason", "warnings")}
    cut |= {"cells": None, "fill_label": None, "solver": record["settings"]["solver"]}
    densities = cut["classifier"]["densities"]
    densities["tail"] = STUDENT_TAIL
    if record["shading"] is not None:
        kind = {"broad": "polynomial", "fine": "median"}[record["shading"]]
        record["shading"] = {"kind": kind, "classifier": cut["classifier"]}
    count = len(densities["means"])
    return record | {"texture": None, "fill": None, "cuts": {str(count): cut}, "n_classes": count}


def _from_version_2(record: Record) -> Record:
    """Every model had the cuts of a searched one, with its pixel classifier and corrections."""
    predictor = {key: record.pop(key) for key in ("cuts", "n_classes", "texture", "search")}
    evidence, corrections = record.pop("evidence", None), record.pop("corrections", [])
    count, predictor["type"] = predictor["n_classes"], "searched"
    cut = predictor["cuts"][str(count)]
    for each in filter(None, [evidence, *(correction["evidence"] for correction in corrections)]):
        context = each["context"]
        context["kinds"] = ["blurs", "passes", "ridges"]
        context["kinds"] += ["energy", "mean ridges"] * context.pop("texture")
        context["kinds"] += ["descriptors"] * bool(context["directions"])
        near, wide = each["regressions"] = each.pop("near"), each.pop("wide")
        size = len(wide["weights"][0])
        near["weights"] = [row + [0.0] * (size - len(row)) for row in near["weights"]]
    if evidence:
        predictor = {
            "type": "supervised",
            "evidence": evidence,
            "error": predictor["search"].get("doubt"),
            **{key: cut[key] for key in ("solver", "warnings")},
            **{key: cut["classifier"][key] for key in ("beta", "fuzziness")},
        }
    elif corrections:  # The cut was listed under the count that the corrections brought it to.
        own = len(cut["classifier"]["densities"]["means"]) + (cut["fill_label"] is not None)
        predictor |= {"cuts": {own: cut}, "n_classes": own}
    if corrections:
        predictor = {"type": "corrected", "base": predictor, "corrections": corrections}
        predictor |= {"n_classes": count, "warnings": cut["warnings"]}
    record["settings"]["fill"] = "off"  # Fill was labelled, and a cut may have a label for it.
    classes = _classes(record.pop("zone_labels", None), record.pop("legend", None), count)
    return record | {"predictor": predictor, "classes": classes}


def _classes(codes: list[int] | None, legend: Record | None, count: int) -> Record | None:
    """The zones' numbers and the legend were kept apart."""
    labels = codes if codes and max(codes) <= MAX_LABEL else range(1, count + 1)
    entries = {entry["label"]: entry for entry in (legend["entries"] if legend else ())}
    pairs = zip_longest(labels, codes or ())
    rows = [entries.get(label, {}) | {"label": label, "code": code} for label, code in pairs]
    return {"rows": rows} if codes or legend else None


MIGRATIONS = (_from_version_1, _from_version_2)

"""A batch's samples side by side: the table of measurements, and the samples unlike the rest."""

import csv
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from entroseg.classes.table import name_key
from entroseg.io.names import in_natural_order

Row = dict[str, Any]
"""A sample's id, name and notes, with its error or its summary."""

_COLUMNS = ["sample", "frame", "label", "class", "pixels", "fraction", "area", "volume", "unit"]
_COLUMNS += ["masked_pixels", "masked_area", "masked_volume"]
_COLUMNS += [f"estimated_area{end}" for end in ("", "_margin", "_low", "_high")]
_COLUMNS += ["regions", "regions_at_edge"]
_COLUMNS += [f"{name}_size" for name in ("mean", "median", "minimum", "maximum")]
_ALWAYS = ("sample", "label", "class", "pixels", "fraction")
_FEWEST_SAMPLES = 4
# The usual limit for a z-score that is made from the median and the MAD.
_UNLIKE = 3.5
_BLANK = 100.0
_MAD_TO_DEVIATION = 1.4826


def class_name(row: dict[str, Any]) -> str:
    return row.get("name") or str(row.get("code", row["label"]))


def segmented(samples: list[Row]) -> list[Row]:
    """Those that are neither failed nor empty."""
    return [sample for sample in samples if sample.get("pixels")]


def estimate_of(sample: Row) -> dict[str, Any]:
    return (sample.get("truth") or {}).get("estimate", {})


def _of_label(rows: list[dict[str, Any]] | None, label: int) -> dict[str, Any]:
    return next((row for row in rows or () if row["label"] == label), {})


def pooled_confusion(samples: list[Row], folder: Path, same_classes: bool) -> pd.DataFrame | None:
    """The sum of the samples' matrices. Labels that are each sample's own go by their match."""
    cells: Counter[tuple[str, str]] = Counter()
    spellings: dict[str, str] = {}

    def spelt(name: str) -> str:
        return spellings.setdefault(name_key(name), name)

    def rows_of(sample: Row, name: str) -> list[dict[str, str]]:
        with (folder / "samples" / sample["id"] / name).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    for sample in (each for each in segmented(samples) if each["truth"]):
        scores = rows_of(sample, "accuracy.csv")
        truths = {
            r["truth"]: re.sub("^'(?=[=+@-])", "", r.get("name") or r["truth"]) for r in scores
        }
        names = {str(row["label"]): class_name(row) for row in sample["classes"]}
        if not same_classes:
            names = {
                label: truths[str(truth)]
                for label, truth in sample["truth"]["matching"].items()
                if str(truth) in truths
            }
        for row in rows_of(sample, "confusion.csv"):
            mapped = spelt(names.get(row["label"], "(unmatched)"))
            for truth, name in truths.items():
                cells[mapped, spelt(name)] += int(row.get(f"truth_{truth}", 0))
    if not cells:
        return None
    mapped_as, true = (in_natural_order({pair[at] for pair in cells}) for at in (0, 1))
    counts = [[cells[row, column] for column in true] for row in mapped_as]
    return pd.DataFrame(counts, pd.Index(mapped_as, name="class"), true)


def measurements(samples: list[Row]) -> pd.DataFrame:
    """A row for each class of each sample that was segmented, then the sheet's own columns."""
    rows, notes = [], []
    for sample in samples:
        for row in sample.get("classes", []):
            cells = {"sample": sample["name"], "frame": sample["reading"].get("frame")}
            cells |= {key: row[key] for key in ("label", "pixels")}
            cells["fraction"] = row["fraction"] if sample["pixels"] else None
            cells |= {key: value for key, value in sample.items() if key.startswith("masked_")}
            cells |= _of_label(sample.get("regions"), row["label"])
            estimate = _of_label(estimate_of(sample).get("classes"), row["label"])
            cells |= {f"estimated_{key}": value for key, value in estimate.items()}
            for column, value in row.items():
                if size := re.fullmatch(r"(area|volume)(?:_(.*))?", column):
                    cells |= {size[1]: value, "unit": size[2]}
            rows.append(cells | {"class": class_name(row)})
            notes.append(dict(sample["notes"]))
    table = pd.DataFrame(rows, columns=_COLUMNS).astype({"frame": "Int64"})
    unused = [name for name in _COLUMNS if name not in _ALWAYS and table[name].isna().all()]
    if not table["masked_pixels"].any():
        unused += [name for name in _COLUMNS if name.startswith("masked_")]
    table = table.drop(columns=unused)
    own = pd.DataFrame(notes, dtype=object)
    own.columns = [f"note {name}" if name in table else name for name in own.columns]
    return pd.concat([table, own], axis="columns")


def unlike_the_rest(samples: list[Row], same_classes: bool) -> dict[str, tuple[float, str]]:
    """By id, how many robust deviations a sample lies from the median, and in what."""
    done = segmented(samples)
    found = {
        s["id"]: (_BLANK, "It is blank: every pixel has one value.") for s in done if _is_blank(s)
    }
    done = [sample for sample in done if sample["id"] not in found]
    measures = pd.DataFrame([_measures(sample, same_classes) for sample in done], dtype=float)
    for name, values in measures.dropna(axis="columns", thresh=_FEWEST_SAMPLES).items():
        # Where samples agree closely, a difference must still be large enough to matter.
        floor = {"number of classes": 0.5, "spatial entropy": 0.1}.get(str(name), 0.03)
        if str(name).startswith("mean"):
            alike = (s for s, value in zip(done, values, strict=True) if not np.isnan(value))
            name, floor = "mean", 0.1 * float(np.median(list(map(_spread, alike)))) or 1e-12
        median = values.median()
        scores = (values - median).abs()
        scores /= max(_MAD_TO_DEVIATION * scores.median(), floor)
        for sample, value, score in zip(done, values, scores, strict=True):
            if score > found.get(sample["id"], (_UNLIKE,))[0]:
                found[sample["id"]] = (
                    score,
                    f"Its {name} is {value:.3g}; the median is {median:.3g}.",
                )
    return found


def _is_blank(sample: Row) -> bool:
    rows = [row for row in sample["classes"] if row["pixels"]]
    return len(rows) == 1 and not any(v for k, v in rows[0].items() if k.startswith("deviation"))


def _measures(sample: Row, same_classes: bool) -> dict[str, float]:
    """Means are compared only among images of one number type."""
    classes, mean = sample["classes"], f"mean {sample['image']['dtype']}"
    measures = {"spatial entropy": sample["entropy"]["spatial"], mean: _mean(sample)}
    measures |= {"kappa": sample["truth"]["kappa"]} if sample["truth"] else {}
    if not same_classes:
        return measures | {"number of classes": sample["n_classes"]}
    return measures | {f"share of class {class_name(row)}": row["fraction"] for row in classes}


def first_band(row: dict[str, Any], statistic: str) -> str:
    """The column of a class's statistic for the first band."""
    return next(column for column in row if column.partition("_")[0] == statistic)


def _moments(sample: Row) -> np.ndarray:
    rows = [row for row in sample["classes"] if row["pixels"]]
    columns = "fraction", first_band(rows[0], "mean"), first_band(rows[0], "deviation")
    return np.array([[row[column] for row in rows] for column in columns], float)


def _mean(sample: Row) -> float:
    shares, means, _ = _moments(sample)
    return float(shares @ means)


def _spread(sample: Row) -> float:
    shares, means, deviations = _moments(sample)
    return float(np.sqrt(shares @ (deviations**2 + (means - shares @ means) ** 2)))

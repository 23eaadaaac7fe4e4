"""A batch's samples side by side: the table of measurements, and the samples unlike the rest."""

import re
from typing import Any

import numpy as np
import pandas as pd

Row = dict[str, Any]
"""A sample's id, name and notes, with its error or its summary."""

_COLUMNS = ["sample", "frame", "label", "class", "pixels", "fraction", "area", "volume", "unit"]
_OPTIONAL = ("frame", "area", "volume", "unit")
_FEWEST_SAMPLES = 4
# The usual limit for a z-score that is made from the median and the MAD.
_UNLIKE = 3.5
_MAD_TO_DEVIATION = 1.4826


def class_name(row: dict[str, Any]) -> str:
    return row.get("name") or str(row.get("code", row["label"]))


def measurements(samples: list[Row]) -> pd.DataFrame:
    """A row for each class of each sample that was segmented, then the sheet's own columns."""
    rows, notes = [], []
    for sample in samples:
        for row in sample.get("classes", []):
            cells = {"sample": sample["name"], "frame": sample["reading"].get("frame")}
            cells |= {key: row[key] for key in ("label", "pixels", "fraction")}
            for column, value in row.items():
                if size := re.fullmatch(r"(area|volume)(?:_(.*))?", column):
                    cells |= {size[1]: value, "unit": size[2]}
            rows.append(cells | {"class": class_name(row)})
            notes.append(dict(sample["notes"]))
    table = pd.DataFrame(rows, columns=_COLUMNS).astype({"frame": "Int64"})
    table = table.drop(columns=[name for name in _OPTIONAL if table[name].isna().all()])
    own = pd.DataFrame(notes, dtype=object)
    own.columns = [f"note {name}" if name in table else name for name in own.columns]
    return pd.concat([table, own], axis="columns")


def unlike_the_rest(samples: list[Row], same_classes: bool) -> dict[str, tuple[float, str]]:
    """By id, how many robust deviations a sample lies from the median, and in what."""
    done = [sample for sample in samples if "error" not in sample]
    measures = pd.DataFrame([_measures(sample, same_classes) for sample in done], dtype=float)
    found: dict[str, tuple[float, str]] = {}
    # Where samples agree closely, a difference must still be large enough to matter.
    spread = float(np.median([_spread(sample) for sample in done] or [0]))
    floors = {"mean": 0.1 * spread or 1e-12, "number of classes": 0.5, "spatial entropy": 0.1}
    for name, values in measures.dropna(axis="columns", thresh=_FEWEST_SAMPLES).items():
        median = values.median()
        scores = (values - median).abs()
        scores /= max(_MAD_TO_DEVIATION * scores.median(), floors.get(str(name), 0.03))
        for sample, value, score in zip(done, values, scores, strict=True):
            if score > found.get(sample["id"], (_UNLIKE,))[0]:
                found[sample["id"]] = (
                    score,
                    f"Its {name} is {value:.3g}; the median is {median:.3g}.",
                )
    return found


def _measures(sample: Row, same_classes: bool) -> dict[str, float]:
    classes = sample["classes"]
    measures = {"spatial entropy": sample["entropy"]["spatial"], "mean": _mean(sample)}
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

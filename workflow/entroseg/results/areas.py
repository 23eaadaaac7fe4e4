"""areas.csv: each class's area, corrected for the errors that a truth of points shows."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.classes.table import listed
from entroseg.errors import InputError
from entroseg.io.inputs import OpenedInputs
from entroseg.io.tables.writer import Columns, write_csv
from entroseg.measure.agreement import Confusion
from entroseg.measure.areas import area_limits, stratified_estimate
from entroseg.results.class_table import size_column
from entroseg.source import Source

STRATUM = "stratum"
"""The field in which drawn points keep the label that they were drawn from."""


def why_no_estimate(inputs: OpenedInputs, labels: Source) -> str | None:
    shapes = inputs.truth_shapes
    if not (shapes and shapes.are_points):
        kind = "polygons or lines" if shapes else "a label map"
        return (
            f"the truth is {kind}, whose pixels are no random sample. Draw points with "
            "`entroseg points`."
        )
    from entroseg.io.vectors.reader import VectorFile

    with suppress(InputError):  # Points from elsewhere have no such field.
        layer = inputs.reading.get("truth_layer")
        drawn = VectorFile(inputs.paths["truth"], inputs.image, inputs.scratch, layer, STRATUM)
        places, values = drawn.points()
        strata = [drawn.classes[value - 1].code for value in values]
        now = [labels.read((slice(y, y + 1), slice(x, x + 1)))[0].item() for y, x in places]
        if None not in strata and (moved := np.not_equal(strata, now).sum()):
            return (
                f"the points were drawn from another map: {moved} of {len(now)} are no longer in "
                f"their `{STRATUM}`. Give that result's model and options."
            )
    return None


def write_areas(
    path: Path,
    inputs: OpenedInputs,
    classes: Columns,
    confusion: Confusion,
    matching: dict[int, int],
    names: dict[int, str],
) -> tuple[dict[str, Any], list[str]]:
    """The estimate for summary.json, and warnings. `matching` gives labels their true class."""
    import pandas as pd

    size, labels = size_column(inputs.image), classes["label"].tolist()
    rows = [(label, matching.get(label)) for label in labels]
    rows += [(0, truth) for truth in confusion.truths.tolist() if truth not in matching.values()]
    of_label, of_truth = ([row[at] for row in rows] for at in (0, 1))
    matrix = confusion.matrix().reindex(of_label, fill_value=0)
    counts = np.column_stack([matrix.get(truth, np.zeros(len(rows), int)) for truth in of_truth])
    mapped = np.pad(classes[size or "pixels"].astype(float), (0, len(rows) - len(labels)))
    found, points = stratified_estimate(counts, mapped)._asdict(), counts.sum(axis=1)
    accuracy, margin = found.pop("accuracy")
    unit = size.partition("_")[2] if size else "pixels"
    own_names = dict(zip(labels, classes["name"], strict=True))
    table = pd.DataFrame(
        {
            "label": pd.array([label or None for label in of_label], "Int64"),
            "truth": pd.array(of_truth, "Int64"),
            "name": [names.get(truth or 0) or own_names.get(label, "") for label, truth in rows],
            "points": points,
            "unit": unit,
            "mapped_area": mapped,
        }
    )
    for name, (values, margins) in found.items():
        table[name], table[f"{name}_margin"] = values, margins
    table["area_low"], table["area_high"] = area_limits(counts, mapped)
    write_csv(table, path)
    few = [label for label, n, area in zip(of_label, points, mapped, strict=True) if area and n < 2]
    where = f"class{'es' * (len(few) > 1)} {listed(few)} of the map"
    warning = f"Fewer than two points lie in {where}, which widens every interval."
    records = table.to_dict("records")
    estimate = {"accuracy": accuracy, "accuracy_margin": margin, "unit": unit, "classes": records}
    return estimate, [warning] * bool(few)

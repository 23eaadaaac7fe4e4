"""From rows of trials to the figures that are reported."""

import pandas as pd
from tabulate import tabulate


def counts(rows):
    """How often the count is right, and how accurate the labels are."""
    excess = rows["found"] - rows["classes"]
    return {
        "cases": len(rows),
        "count right, %": 100 * rows["right"].mean(),
        "too few": (excess < 0).sum(),
        "too many": (excess > 0).sum(),
        "accuracy, %": 100 * rows["accuracy"].mean(),
    }


def iou_by_kind(rows):
    """IoU averaged over an image's classes, then a kind's images; `score` averages the kinds."""
    kinds = rows.groupby("kind")["iou"].mean()
    return {**kinds, "score": kinds.mean()}


def grouped(rows, column, *summaries):
    """A line for each value of `column`, with the figures of each summary."""
    lines = []
    for value, group in rows.groupby(column, sort=False):
        line = {column: value}
        for summary in summaries:
            line |= summary(group)
        lines.append(line)
    return pd.DataFrame(lines)


def targets(*lines):
    """Each line is a name, the measured figure and the least that is wanted."""
    table = pd.DataFrame(lines, columns=["target", "measured", "at least"])
    met = table["measured"] >= table["at least"]
    return table.assign(verdict=met.map({True: "met", False: "short"}))


def markdown(table):
    cells = table.astype(object).where(table.notna(), None)
    return tabulate(cells, "keys", "github", floatfmt=".4g", showindex=False)

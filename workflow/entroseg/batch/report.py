"""A batch's report.html."""

import re
from collections import Counter
from typing import Any

import jinja2
import pandas as pd

from entroseg.batch.comparison import Row, class_name, estimate_of, first_band, segmented
from entroseg.colours import class_colour
from entroseg.pipeline.home import HOME

POOR_FIT = "The model fits this image poorly"
_CHART = (200, 90)
_MOST_POINTS, _MOST_PAIRS = 40, 24


def render_report(
    rows: list[Row],
    shared: bool,
    same_classes: bool = False,
    confusion: pd.DataFrame | None = None,
    change: dict[str, Any] | None = None,
) -> str:
    template = HOME / "workflow/report/batch.html"
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(
        curves=_curves, spectra=_spectra, shown_columns=_shown_columns, trouble=_trouble
    )
    environment.filters.update(estimate=estimate_of, matrix=_matrix)
    done = segmented(rows)
    scored = [row["truth"] for row in done if row["truth"]]
    return environment.from_string(template.read_text(encoding="utf-8")).render(
        samples=rows,
        shared=shared,
        same_classes=same_classes,
        charts=_charts(done, same_classes),
        statuses=Counter(row["status"] for row in rows),
        unusual=sum(bool(row.get("unlike")) for row in rows),
        poor=sorted(filter(_fits_poorly, done), key=_trouble, reverse=True),
        counts=sorted(Counter(row["n_classes"] for row in done).items()),
        scored=scored,
        right=sum(truth["accuracy"] * truth["pixels"] for truth in scored),
        confusion=confusion,
        change=change,
        most_pairs=_MOST_PAIRS,
        versions=done[0]["versions"] if done else {},
    )


def _fits_poorly(sample: Row) -> bool:
    return any(warning.startswith(POOR_FIT) for warning in sample.get("warnings", ()))


def _trouble(sample: Row) -> float:
    """Poor fits come first, then failures, warnings, unusual samples and empty ones."""
    if _fits_poorly(sample):
        return 5 - 1 / (1 + (sample.get("misfit") or 0))
    rank = {"ok": 0, "empty": 0.5, "warning": 2, "failed": 3}[sample["status"]]
    return rank + (1 - 1 / sample["distance"] if sample.get("distance") else 0)


def _charts(samples: list[Row], same_classes: bool) -> dict[str, Any]:
    """What the page's script draws. Pairs keep their order, and take any text as a key."""
    rows = sorted((row for s in samples for row in s["classes"]), key=lambda row: row["label"])
    headings = dict.fromkeys(heading for s in samples for heading, _ in s["notes"])

    def of(sample: Row) -> dict[str, Any]:
        names = {row["label"]: class_name(row) for row in sample["classes"]}
        size = next((c for c in sample["classes"][0] if re.match("area|volume", c)), "pixels")
        return {
            "id": sample["id"],
            "name": sample["name"],
            "notes": sample["notes"],
            "shares": [(class_name(r), round(r["fraction"], 5)) for r in sample["classes"]],
            "masked": round(
                sample["masked_pixels"] / (sample["masked_pixels"] + sample["pixels"]), 4
            ),
            "unit": _unit(size.partition("_")[2] or size),
            "sizes": [(names[r["label"]], r["histogram"]) for r in sample.get("regions") or ()],
        }

    return {
        "classes": list({class_name(row): row["colour"] for row in rows}.items()),
        "columns": list(headings) if same_classes else [],
        "same_classes": same_classes,
        "samples": list(map(of, samples)),
        "palette": [class_colour(label) for label in range(1, 13)],
    }


def _unit(name: str) -> str:
    return name.replace("2", "²").replace("3", "³")


def _shown_columns(classes: list[dict[str, Any]]) -> dict[str, str]:
    """The headings of the size and the first band's statistics. classes.csv has the rest."""
    sizes = (re.fullmatch(r"(area|volume)_(.*)", column) for column in classes[0])
    shown = {size[0]: f"{size[1]} ({_unit(size[2])})" for size in sizes if size}
    for name in ("mean", "deviation", "radiometric", "spatial"):
        shown[first_band(classes[0], name)] = name
    return shown


def _matrix(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """One pair of dates' from-to table, in their unit if they have one."""
    size = "area" if rows[0]["unit"] else "pixels"
    table = pd.DataFrame(rows).pivot_table(size, "from_class", "to_class", "sum", 0, sort=False)
    is_land = rows[0]["unit"] == "m2"
    table = table / (1e4 if is_land else 1)
    table.attrs["unit"] = "ha" if is_land else _unit(rows[0]["unit"] or size)
    return table


def _curves(sample: Row) -> dict[str, Any]:
    """Each class's spatial entropy by iteration."""
    lines = [(r["colour"], sample["curves"].get(str(r["label"]), [])) for r in sample["classes"]]
    iterations = [iteration for _, points in lines for iteration, _ in points] or [0]
    return _chart(lines, {at: str(at) for at in (min(iterations), max(iterations))})


def _spectra(sample: Row) -> dict[str, Any]:
    """Each class's mean by band."""
    columns = [column for column in sample["classes"][0] if column.startswith("mean_")]
    lines = [
        (row["colour"], [(at, row[c]) for at, c in enumerate(columns) if row[c] is not None])
        for row in sample["classes"]
    ]
    names = [column[5:13] for column in columns]
    step = 1 + len(names) * (7 * max(map(len, names)) + 6) // (_CHART[0] + 30)
    return _chart(lines, dict(list(enumerate(names))[::step]))


def _chart(lines: list[tuple[str, Any]], ticks: dict[int, str]) -> dict[str, Any]:
    """The lines as SVG points, thinned to what a small chart can show. Its axis includes zero."""
    across, up = ([0, *(p[at] for _, points in lines for p in points)] for at in (0, 1))
    first, last, bottom, top = min(ticks), max(across), min(up), max(up)

    def x(value: float) -> int:
        return round(_CHART[0] * (value - first) / (last - first or 1))

    def drawn(points: list[tuple[float, float]]) -> str:
        kept = points[: -1 : 1 + len(points) // _MOST_POINTS] + points[-1:]
        return " ".join(
            f"{x(a)},{_CHART[1] * (top - b) / (top - bottom or 1):.0f}" for a, b in kept
        )

    return {
        "lines": [(colour, drawn(points)) for colour, points in lines],
        "ticks": [(x(at), text) for at, text in ticks.items()],
        "bottom": bottom,
        "top": top,
    }

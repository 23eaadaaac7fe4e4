"""What became what, between samples that lie on one grid: a from-to table, and maps."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from entroseg.batch.comparison import Row, class_name
from entroseg.classes.table import name_key
from entroseg.compiled.threads import each_tile
from entroseg.errors import InputError
from entroseg.io.assembly.grids import Grid, aligned
from entroseg.io.label_file import LabelFile
from entroseg.io.result_folder import FORMAT, SUMMARY, result_folder
from entroseg.io.tables.writer import plain, write_csv
from entroseg.io.windows import Scratch
from entroseg.io.write import Maps, map_name, write_maps
from entroseg.pipeline.provenance import Provenance
from entroseg.pipeline.records import read_record
from entroseg.results.class_table import size_column
from entroseg.source import Derived, Source, Window
from entroseg.tiles import tiles

_COLUMNS = ["from", "to", "from_class", "to_class", "value", "pixels", "fraction", "area", "unit"]
_FROM = 1000


def compare_dates(*, listing: Path, folder: Path, table: Path) -> None:
    """Each date with the next on its grid, and the first with the last. Empty ones are skipped."""
    provenance, series = Provenance(folder, None), list[list[Row]]()
    for sample in read_record(listing)["samples"]:
        summary = read_record(provenance.results(sample["id"]) / SUMMARY)
        if "error" in provenance.read(sample["id"]) or not summary.get("pixels"):
            continue
        name = min(name for name in summary["files"] if name.startswith("labels."))
        sample |= {"path": provenance.results(sample["id"]) / name, "classes": summary["classes"]}
        sample["grid"] = Grid.of((labels := LabelFile(sample["path"], Scratch())).file)
        # Films that have no place on a map would otherwise run into each other.
        is_film = "frame" in summary["reading"] and not sample["grid"].on_map
        sample["film"] = is_film and summary["inputs"]["image"]["sha256"]
        for dates in series:
            if dates[0]["film"] == sample["film"] and _on_grid(labels, sample, dates[0]):
                dates.append(sample)
                break
        else:
            series.append([sample])
    with result_folder(table.parent, ()) as held:
        pairs = [
            _compare(*pair, held.staging)
            for dates in series
            for pair in [*pairwise(dates), *[(dates[0], dates[-1])] * (len(dates) > 2)]
        ]
        rows = pd.DataFrame([row for pair in pairs for row in pair["rows"]], columns=_COLUMNS)
        write_csv(rows, held.staging / table.name)
        alone = [dates[0]["name"] for dates in series if len(dates) == 1]
        held.publish(plain({"format": FORMAT, "pairs": pairs, "alone": alone}))


def _on_grid(labels: Source, own: Row, other: Row) -> Source | None:
    if own["grid"].on_map != other["grid"].on_map:
        return None
    return aligned(labels, own["grid"], other["grid"])


@dataclass(frozen=True, eq=False)
class _Transitions(Derived):
    """1,000 times the earlier label plus the later one, or 0 where either date has none."""

    later: Source
    dtype: str

    def both(self, window: Window) -> list[np.ndarray]:
        return [each.read(window)[0].astype(np.uint32) for each in (self.source, self.later)]

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        before, after = self.both(window)
        return ((_FROM * before + after) * (before * after > 0)).astype(self.dtype), None


def _compare(earlier: Row, later: Row, folder: Path) -> dict[str, Any]:
    names = [{r["label"]: class_name(r) for r in each["classes"]} for each in (earlier, later)]
    if any(
        name_key(names[1].get(label, name)) != name_key(name) for label, name in names[0].items()
    ):
        raise InputError(
            f"{earlier['name']} and {later['name']} give one label to different classes, so they "
            "cannot be compared. Give --shared-model."
        )
    scratch = Scratch(folder)
    before, after = (LabelFile(each["path"], scratch) for each in (earlier, later))
    dtype = "<u2" if _FROM * (max(names[0]) + 1) < 2**16 else "<u4"
    image, moves = (
        before.file,
        _Transitions(before, _on_grid(after, later, earlier) or after, dtype),
    )

    def count(window: Window) -> np.ndarray:
        one, other = moves.both(window)
        cells, sizes = (256 * one + other).ravel(), image.pixel_sizes(window)
        pixels = np.bincount(cells, minlength=256**2)
        if not isinstance(sizes, np.ndarray):
            return np.array([pixels, pixels * sizes])
        weights = np.broadcast_to(sizes, one.shape).ravel()
        return np.array([pixels, np.bincount(cells, weights, 256**2)])

    totals: Any = sum(each_tile(count, tiles(image.shape), "Comparing"))
    pixels, areas = totals.reshape(2, 256, 256)
    name = map_name(f"{earlier['id']}--{later['id']}", image)
    write_maps(folder / name, Maps([moves], dtype=dtype, numbered=True), image)
    size, seen = size_column(image), pixels[1:, 1:].sum()
    rows = [
        {
            "from": earlier["name"],
            "to": later["name"],
            "from_class": names[0].get(one, "(no label)"),
            "to_class": names[1].get(other, "(no label)"),
            "value": _FROM * one + other if one and other else 0,
            "pixels": int(pixels[one, other]),
            "fraction": pixels[one, other] / seen if one and other and seen else None,
            "area": size and areas[one, other],
            "unit": size and size.partition("_")[2],
        }
        for one in (*names[0], 0)
        for other in (*names[1], 0)
        if (one and other) or pixels[one, other]
    ]
    changed = 1 - pixels[1:, 1:].trace() / seen if seen else None
    return {"map": name, "changed": changed, "rows": rows}

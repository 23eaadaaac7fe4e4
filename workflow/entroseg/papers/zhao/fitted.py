"""The thresholds that suit a scene. The Snakefile reads them too, so this imports little."""

import csv
from pathlib import Path
from typing import Any

from entroseg.papers.zhao.names import SEGMENTERS


def fitted_thresholds(table: str | Path, scene: str, segmenter: str) -> dict[str, Any]:
    """The pair that `map_thresholds` marked."""
    wanted = {"scene": scene, "segmenter": SEGMENTERS[segmenter], "fitted": "True"}
    with Path(table).open(encoding="utf-8", newline="") as lines:
        (row,) = (row for row in csv.DictReader(lines) if wanted.items() <= row.items())
    return {name: float(row[name]) for name in ("split_threshold", "merge_threshold")}

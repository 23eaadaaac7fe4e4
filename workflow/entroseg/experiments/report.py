"""experiments/report.html: each image's label maps, entropy curves and map of thresholds."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from entroseg.experiments.names import method_name, stage_names
from entroseg.experiments.thumbnails import image_thumbnail, labels_thumbnail
from entroseg.figures.page import embedded, render_page
from entroseg.io.atomic import write_text
from entroseg.pipeline.stages import image_of, scene_of
from entroseg.published.score import LEAST_ACCURACY


def write_report(
    *,
    table: Path,
    marks: list[Path],
    figures: list[Path],
    names: str,
    templates: list[Path],
    page: Path,
) -> None:
    """`marks` are the truths and the zones. The page has a section for each image and noise."""
    name_of, rows = json.loads(names), pd.read_csv(table).to_dict("records")
    paths = [table.parent / row["labels"] for row in rows]
    sections: dict[str, dict[str, Any]] = {}
    marks_of: dict[str, dict[str, Any]] = defaultdict(dict)
    for path in marks:
        marks_of[scene_of(path)][path.stem] = embedded(labels_thumbnail(path))
    stages_of = dict(zip(paths + figures, stage_names(paths + figures), strict=True))

    def section_of(path: Path) -> dict[str, Any]:
        image = image_of(str(path.parent), unfiltered=True)
        if image not in sections:
            sections[image] = {
                "name": name_of[Path(scene_of(path)).name],
                "noise": stages_of[path]["noise"],
                "picture": embedded(image_thumbnail(Path(image))),
                "marks": marks_of[scene_of(path)],
                "maps": [],
                "schedules": [],
                "thresholds": [],
            }
        return sections[image]

    for path, row in zip(paths, rows, strict=True):
        shown = {
            "method": method_name(stages_of[path]),
            "picture": embedded(labels_thumbnail(path)),
        }
        section_of(path)["maps"].append(row | shown)
    for path in figures:
        shown = {"method": method_name(stages_of[path]), "picture": embedded(path.read_bytes())}
        section_of(path)[path.stem].append(shown)
    write_text(
        page,
        render_page(templates, sections=list(sections.values()), least_accuracy=LEAST_ACCURACY),
    )

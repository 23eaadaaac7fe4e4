"""Maître's section 4: Table 1, its spread, and the same comparison on real pages."""

from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from entroseg.io.tables import write_csv
from entroseg.measure.entropy import spatial_entropy
from entroseg.papers.maitre.filters import compare_filters
from entroseg.papers.maitre.lookalikes import lookalikes
from entroseg.papers.store import load_arrays, save_arrays
from entroseg.pipeline.papers_config import Text
from entroseg.synthesis.text import text_scene

_CELLS = ["spatial", "radiometric_original", "radiometric_filtered"]


def filter_text(
    *,
    published: Path,
    options: Text,
    seed: int,
    arrays: Path,
    table: Path,
    spread: Path,
    distances: Path,
    patterns: Path,
) -> None:
    """Table 1 for the chosen scene, for other draws of its noise, and for its lookalikes."""
    paper = pd.read_csv(published, index_col="filter")
    look = options.model_dump(include={"height", "blur", "ink", "paper", "noise"})
    look["bold"] = True
    scenes = [
        ("seeds", look, text_scene(**look, seed=seed + draw).image) for draw in range(options.seeds)
    ]
    radiometric, spatial = paper.loc["original", ["radiometric_original", "spatial"]]
    others = lookalikes(radiometric, spatial, options.threshold, 10 * options.other_scenes, seed)
    scenes += [("other scenes", *other) for other in islice(others, options.other_scenes)]

    tables, rows = [], []
    for number, (series, parameters, image) in enumerate(scenes):
        study = compare_filters(image, options.threshold)
        key = {"series": series, "scene": number}
        tables.append(study.table.assign(**key)[[*key, *study.table.columns]])
        rows += [
            key | parameters | {"coding": coding, "rms": _rms(cells, paper)}
            for coding, cells in study.table.groupby("coding", sort=False)
        ]
        if number == 0:
            save_arrays(arrays, {"text": {"image": image, **study.labels}})
            write_csv(study.table.join(paper.add_prefix("published_"), on="filter"), table)
    write_csv(pd.concat(tables), spread)
    write_csv(pd.DataFrame(rows), distances)
    write_csv(_patterns(seed), patterns)


def filter_documents(*, scenes: Path, arrays: Path, table: Path) -> None:
    """The same table for real pages, each at its own Otsu threshold."""
    studies = {name: compare_filters(s["image"]) for name, s in load_arrays(scenes).items()}
    save_arrays(arrays, {name: study.labels for name, study in studies.items()})
    tables = {name: study.table.assign(threshold=study.level) for name, study in studies.items()}
    write_csv(pd.concat(tables, names=["scene", None]).droplevel(1), table, index=True)


def _rms(cells: pd.DataFrame, paper: pd.DataFrame) -> float:
    """The distance to the 15 published cells that follow a filter."""
    gaps = cells.set_index("filter")[_CELLS] - paper[_CELLS]
    return float(np.sqrt(np.nanmean(gaps.drop("original") ** 2)))


def _patterns(seed: int) -> pd.DataFrame:
    """The paper's thought experiments, in section 3: classes of one grey level each."""
    rows, columns = np.indices((128, 128))
    maps = {
        "compact": np.hypot(rows - 64, columns - 64) < 50,
        "interleaved": (rows + columns) % 2 == 1,
        "random": np.random.default_rng(seed).random(rows.shape) < 0.5,
    }
    found = [spatial_entropy(m.view(np.uint8), m.view(np.uint8)).loc[1] for m in maps.values()]
    return pd.DataFrame(found, pd.Index(list(maps), name="pattern")).reset_index()

"""Maître's section 4: Table 1 and the same comparison on real pages, from the stages' files."""

from pathlib import Path

import numpy as np
import pandas as pd

from entroseg.io.tables.writer import write_csv
from entroseg.papers.files import read_scenes
from entroseg.papers.maitre.names import filter_title
from entroseg.pipeline.stages import options_in, scene_of
from entroseg.published.filter_study import CODINGS, DARK


def tabulate_text(*, entropies: list[Path], published: Path, table: Path) -> None:
    paper = pd.read_csv(published, index_col="filter").add_prefix("published_")
    write_csv(_table_1(entropies).join(paper, on="filter"), table)


def tabulate_documents(
    *, scenes: list[Path], entropies: list[Path], levels: list[Path], table: Path
) -> None:
    """Each page is cut at its own Otsu threshold."""
    level_of = {scene_of(path): pd.read_csv(path)["level"][0] for path in levels}
    tables = {
        page.name: _table_1([path for path in entropies if scene_of(path) == page.folder]).assign(
            threshold=level_of[page.folder]
        )
        for page in read_scenes(scenes)
    }
    write_csv(pd.concat(tables, names=["scene", None]).droplevel(1), table, index=True)


def _table_1(entropies: list[Path]) -> pd.DataFrame:
    """One image's rows, as `compare_filters` gives them."""
    spatial: dict[tuple[str, str], float] = {}
    original: dict[str, float] = {}
    filtered: dict[str, float] = {}
    for path in entropies:
        name, options = filter_title(path), options_in(path, "entropy")
        dark = pd.read_csv(path, index_col="label").reindex([DARK]).iloc[0]
        spatial[options["coding"], name] = dark["spatial"]
        (original if "greys" in options else filtered)[name] = dark["radiometric"]
    table = pd.DataFrame(
        {
            "coding": coding,
            "filter": name,
            "spatial": spatial[coding, name],
            "radiometric_original": original[name],
            "radiometric_filtered": np.nan if name == "original" else filtered[name],
        }
        for coding in CODINGS
        for name in original
    )
    return table.assign(difference=table["radiometric_original"] - table["radiometric_filtered"])

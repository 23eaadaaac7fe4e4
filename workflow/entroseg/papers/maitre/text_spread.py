"""How far Table 1 moves with the draw of the noise and with the scene."""

from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from entroseg.io.tables.writer import write_csv
from entroseg.measure.entropy import spatial_entropy
from entroseg.papers.files import read_pixels
from entroseg.papers.maitre.lookalikes import lookalikes
from entroseg.pipeline.papers_config import Text
from entroseg.published.filter_study import TITLES, compare_filters
from entroseg.synthesis.degrade import gaussian_noise, to_bytes

_CELLS = ["spatial", "radiometric_original", "radiometric_filtered"]


def vary_text(
    *,
    text: Path,
    published: Path,
    options: Text,
    seed: int,
    spread: Path,
    distances: Path,
    patterns: Path,
) -> None:
    """Table 1 for each draw of the noise on the clean `text`, and for its lookalikes."""
    paper, clean = pd.read_csv(published, index_col="filter"), read_pixels(text)
    look = options.model_dump(include={"height", "blur", "ink", "paper", "noise"}) | {"bold": True}
    scenes = [
        ("seeds", look, to_bytes(gaussian_noise(clean, options.noise, seed + draw)))
        for draw in range(options.seeds)
    ]
    radiometric, spatial = paper.loc["original", ["radiometric_original", "spatial"]]
    others = lookalikes(radiometric, spatial, options.threshold, 10 * options.other_scenes, seed)
    scenes += [("other scenes", *other) for other in islice(others, options.other_scenes)]

    tables, rows = [], []
    for number, (series, parameters, image) in enumerate(scenes):
        table = compare_filters(image, options.threshold, names=TITLES).table
        key = {"series": series, "scene": number}
        tables.append(table.assign(**key)[[*key, *table.columns]])
        rows += [
            key | parameters | {"coding": coding, "rms": _rms(cells, paper)}
            for coding, cells in table.groupby("coding", sort=False)
        ]
    write_csv(pd.concat(tables), spread)
    write_csv(pd.DataFrame(rows), distances)
    write_csv(_patterns(seed), patterns)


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

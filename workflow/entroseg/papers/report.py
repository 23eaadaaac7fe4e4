"""report.html: the claims, tables and figures on one page that needs no other file."""

from pathlib import Path

import pandas as pd

from entroseg.colours import class_colour
from entroseg.figures.page import embedded, render_page
from entroseg.io.atomic import write_text
from entroseg.papers import verdict
from entroseg.papers.catalogue import files_of, read_downloads, read_entries
from entroseg.papers.evidence import TITLES
from entroseg.papers.files import key_of, read_tables
from entroseg.papers.zhao import names
from entroseg.pipeline.papers_config import PapersConfig
from entroseg.published.score import LEAST_ACCURACY


def write_report(
    *,
    claims: Path,
    remarks: Path,
    tables: list[Path],
    figures: list[Path],
    published: list[Path],
    catalogues: list[Path],
    downloads: Path,
    templates: list[Path],
    edition: str,
    config: PapersConfig,
    page: Path,
) -> None:
    scenes = {path.stem: read_entries(path, edition) for path in catalogues}
    used = {file for entries in scenes.values() for file in files_of(entries)}
    credits: dict[tuple[str, str], list[str]] = {}
    for file, download in read_downloads(downloads).items():
        if file in used:
            credits.setdefault((download.credit, download.licence), []).append(file)

    judged, apart = pd.read_csv(claims, dtype=str), pd.read_csv(remarks, dtype=str)
    initial = judged["paper"].str[0]
    judged["id"] = initial + (judged.groupby("paper").cumcount() + 1).astype(str)
    text = render_page(
        templates,
        real=edition == "real",
        config=config,
        claims=judged.assign(evidence=judged["evidence"].str.split()),
        remarks=apart.assign(evidence=apart["evidence"].str.split()),
        titles=TITLES,
        tables=read_tables([*tables, *published]),
        pictures={key_of(path): embedded(path.read_bytes()) for path in figures},
        scenes=scenes,
        credits=credits,
        names=names,
        judging=verdict,
        span=verdict.span,
        least_accuracy=LEAST_ACCURACY,
        class_colour=class_colour,
    )
    write_text(page, text)

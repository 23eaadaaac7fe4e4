"""Every checkable claim of the two papers, judged on the experiments' tables."""

from pathlib import Path

import pandas as pd

from entroseg.io.tables import write_csv
from entroseg.papers.claims import maitre_filters, maitre_schedules, zhao
from entroseg.papers.store import load_tables

_PAPERS = {
    "Maître 1994": (maitre_filters.claims, maitre_schedules.claims),
    "Zhao 2016": (zhao.claims,),
}


def judge_claims(*, tables: list[Path], published: list[Path], claims: Path) -> None:
    loaded = load_tables([*tables, *published])
    rows = [
        (paper, claim.text, claim.published, claim.finding, claim.verdict)
        for paper, sections in _PAPERS.items()
        for section in sections
        for claim in section(loaded)
    ]
    columns = ["paper", "claim", "published", "measured", "verdict"]
    write_csv(pd.DataFrame(rows, columns=columns), claims)

"""Every checkable claim of the two papers, judged on the experiments' tables."""

from pathlib import Path

import pandas as pd

from entroseg.io.tables.writer import write_csv
from entroseg.papers.files import read_tables
from entroseg.papers.maitre import filter_claims, schedule_claims
from entroseg.papers.zhao import claims as zhao_claims

_PAPERS = {
    "Maître 1994": (filter_claims.claims, schedule_claims.claims),
    "Zhao 2016": (zhao_claims.claims,),
}


def judge_claims(*, tables: list[Path], published: list[Path], claims: Path) -> None:
    loaded = read_tables([*tables, *published])
    rows = [
        (paper, claim.text, claim.published, claim.finding, claim.verdict)
        for paper, sections in _PAPERS.items()
        for section in sections
        for claim in section(loaded)
    ]
    columns = ["paper", "claim", "published", "measured", "verdict"]
    write_csv(pd.DataFrame(rows, columns=columns), claims)

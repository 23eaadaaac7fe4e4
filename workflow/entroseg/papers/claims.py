"""Every checkable claim of the two papers, judged on the experiments' tables."""

from pathlib import Path

import pandas as pd

from entroseg.io.tables.writer import write_csv
from entroseg.papers.files import read_tables
from entroseg.papers.maitre import filter_claims, schedule_claims
from entroseg.papers.verdict import CLAIM
from entroseg.papers.zhao import claims as zhao_claims

_PAPERS = {
    "Maître 1994": (filter_claims.claims, schedule_claims.claims),
    "Zhao 2016": (zhao_claims.claims,),
}


def judge_claims(*, tables: list[Path], published: list[Path], claims: Path, remarks: Path) -> None:
    """`claims` gets the papers' claims, and `remarks` their misprints and our additions."""
    loaded = read_tables([*tables, *published])
    table = pd.DataFrame(
        {
            "paper": paper,
            "claim": claim.text,
            "published": claim.published,
            "measured": claim.finding,
            "verdict": claim.verdict,
            "evidence": " ".join(claim.evidence),
            "kind": claim.kind,
        }
        for paper, sections in _PAPERS.items()
        for section in sections
        for claim in section(loaded)
    )
    write_csv(table[table["kind"] == CLAIM].drop(columns="kind"), claims)
    write_csv(table[table["kind"] != CLAIM].drop(columns="verdict"), remarks)

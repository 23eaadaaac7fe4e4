"""A legend from its file, which is an edited classes.csv or any sheet of labels and names."""

from pathlib import Path

from entroseg.classes.fields import legend_in
from entroseg.classes.legend import Legend


def read_legend(path: Path) -> Legend:
    from entroseg.io.tables.sheet import read_sheet

    sheet = read_sheet(path, "label", "code")
    return legend_in(str(path), sheet.columns, sheet.rows)

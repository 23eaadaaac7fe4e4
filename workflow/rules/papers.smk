# The reproduction of both papers. The edition `shipped` needs no download, and `real` does.

from entroseg.cli.stages import check_options
from entroseg.pipeline.papers_config import FILTERS_OF_TABLE_1

PAPERS = CONFIG.papers

with exit_on_mistakes():
    for name in set(PAPERS.filters) - set(FILTERS_OF_TABLE_1):
        check_options("filter", [f"--name={name}"])
reserve_names(
    "the papers", "shipped", "real", "downloads", "claims.csv", "report.html", "banner.png"
)


wildcard_constraints:
    edition="shipped|real",


def table_file(name):
    return report(out(f"{{edition}}/{name}.csv"), category=name.partition("/")[0])


def figure_files(name):
    picture = report(out(f"{{edition}}/{name}.png"), category=name.partition("/")[0])
    return [picture, out(f"{{edition}}/{name}.pdf")]


include: "maitre.smk"
include: "zhao.smk"
include: "report.smk"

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


EXPERIMENT_TITLES = {
    "text": "Maître 1994: filters on noisy text",
    "documents": "Maître 1994: filters on real pages",
    "angiogram": "Maître 1994: annealing an angiogram",
    "second_angiogram": "Maître 1994: annealing a second angiogram",
    "mosaic": "Zhao 2016: the mosaic",
    "optical": "Zhao 2016: optical scenes",
    "radar": "Zhao 2016: radar scenes",
}

JOB_TITLES[out(TEXT)] = EXPERIMENT_TITLES["text"]
for folder, scene in SCENES.items():
    JOB_TITLES[out(folder)] = EXPERIMENT_TITLES[scene.group]
for edition in ("shipped", "real"):
    for group, title in EXPERIMENT_TITLES.items():
        JOB_TITLES[out(f"{edition}/{group}")] = title
for name in ("provenance", "claims.csv", "report.html", "real/claims.csv", "real/report.html"):
    JOB_TITLES[out(name)] = "Both papers: the verdicts"


def result_file(name, suffix):
    """`name` is GROUP/FILE, and GROUP may be the wildcard."""
    group, _, file = name.partition("/")
    caption = file if group == "{group}" else f"{group}_{file}"
    return reported(f"{{edition}}/{name}{suffix}", caption, category_of(group))


def category_of(group):
    return lambda wildcards: EXPERIMENT_TITLES[group.format(**wildcards)]


def table_file(name):
    return result_file(name, ".csv")


def figure_files(name):
    return [result_file(name, ".png"), out(f"{{edition}}/{name}.pdf")]


include: "maitre.smk"
include: "zhao.smk"
include: "report.smk"

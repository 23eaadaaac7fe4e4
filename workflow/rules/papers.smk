# The reproduction of both papers: `papers` on shipped images, and `real` on downloaded ones.

from entroseg.pipeline.recipes import RUN_STEP, Recipes

RECIPES = Recipes(CONFIG.output, "the papers", plans=workflow.is_main_process)
step, out, CALL = RECIPES.step, RECIPES.out, RECIPES.call

PAPERS = CONFIG.papers


def figure_files(name):
    return multiext(out("{edition}/" + name), ".png", ".pdf")


def pictures_of(group):
    return [out("{edition}/" + group + name) for name in ("/scenes.npz", "/labels.npz")]


wildcard_constraints:
    edition="shipped|real",


include: "papers_scenes.smk"
include: "papers_maitre.smk"
include: "papers_zhao.smk"
include: "papers_report.smk"


rule papers:
    input:
        out("claims.csv"),
        out("report.html"),


rule real:
    input:
        out("real/claims.csv"),
        out("real/report.html"),

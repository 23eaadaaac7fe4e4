# The verdicts and the report of each edition, and the README's picture.

PUBLISHED = [MAITRE_TABLE, ZHAO_TABLE]
CATALOGUES = sorted((HOME / "data/scenes").glob("*.yaml"))
TEMPLATES = sorted((HOME / "workflow/report/papers").glob("[a-z]*"))
GATHERED = [
    *rules.tabulate_text.output,
    *rules.vary_text.output,
    *rules.tabulate_documents.output,
    *rules.draw_text.output,
    *expand(rules.tabulate_angiogram.output, group=ANGIOGRAMS, allow_missing=True),
    *expand(rules.score_angiogram.output, group=ANGIOGRAMS, allow_missing=True),
    *expand(rules.draw_angiogram.output, group=ANGIOGRAMS, allow_missing=True),
    *expand(rules.map_thresholds.output, group=["mosaic", *LANDSCAPES], allow_missing=True),
    *rules.tabulate_mosaic.output,
    *rules.vary_starts.output,
    *rules.probe_criteria.output,
    *rules.draw_mosaic.output,
    *expand(rules.tabulate_scenes.output, group=LANDSCAPES, allow_missing=True),
    *expand(rules.draw_scenes.output, group=LANDSCAPES, allow_missing=True),
]


def gathered(edition, suffix=""):
    return expand([str(path) for path in GATHERED if path.endswith(suffix)], edition=edition)


def report_inputs(edition, claims):
    return {
        "claims": claims,
        "tables": gathered(edition, ".csv"),
        "figures": gathered(edition, ".png"),
        "published": PUBLISHED,
        "catalogues": CATALOGUES,
        "downloads": DOWNLOADS,
        "templates": TEMPLATES,
    }


def every_file(edition):
    stage_files = maitre_stage_files(edition) + zhao_stage_files(edition)
    return gathered(edition) + with_sources(stage_files)


rule judge_claims:
    input:
        tables=gathered("shipped", ".csv"),
        published=PUBLISHED,
    output:
        claims=report(out("claims.csv"), category="verdicts"),
    log:
        out("logs/judge_claims.log"),
    resources:
        **SHORT_JOB,
    params:
        published=content(*PUBLISHED),
        code=code("papers.claims"),
    shell:
        "entroseg --log {log:q} job papers.claims.judge_claims --tables {input.tables:q}"
        " --published {input.published:q} --claims {output.claims:q}"


use rule judge_claims as judge_real_claims with:
    input:
        tables=gathered("real", ".csv"),
        published=PUBLISHED,
    output:
        claims=report(out("real/claims.csv"), category="verdicts"),
    log:
        out("logs/judge_real_claims.log"),


rule write_report:
    input:
        **report_inputs("shipped", out("claims.csv")),
    output:
        page=report(out("report.html"), category="verdicts"),
    log:
        out("logs/write_report.log"),
    resources:
        **SHORT_JOB,
    params:
        edition=lambda _, input: Path(input.tables[0]).parts[-3],
        config=as_json(PAPERS),
        sources=content(*PUBLISHED, *CATALOGUES, DOWNLOADS, *TEMPLATES),
        code=code("papers.report"),
    shell:
        "entroseg --log {log:q} job papers.report.write_report --claims {input.claims:q}"
        " --tables {input.tables:q} --figures {input.figures:q} --published {input.published:q}"
        " --catalogues {input.catalogues:q} --downloads {input.downloads:q}"
        " --templates {input.templates:q} --edition {params.edition} --config {params.config:q}"
        " --page {output.page:q}"


use rule write_report as write_real_report with:
    input:
        **report_inputs("real", out("real/claims.csv")),
    output:
        page=report(out("real/report.html"), category="verdicts"),
    log:
        out("logs/write_real_report.log"),


rule draw_banner:
    output:
        picture=out("banner.png"),
    log:
        out("logs/draw_banner.log"),
    resources:
        **SHORT_JOB,
    params:
        code=code("papers.banner"),
    shell:
        "entroseg --log {log:q} job papers.banner.draw_banner --picture {output.picture:q}"


rule papers:
    input:
        out("claims.csv"),
        out("report.html"),
        every_file("shipped"),


rule real:
    input:
        out("real/claims.csv"),
        out("real/report.html"),
        every_file("real"),

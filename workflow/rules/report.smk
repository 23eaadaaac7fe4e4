# The verdicts and the report of each edition, and the README's picture.


include: "functions/report.smk"


rule judge_claims:
    input:
        tables=gathered("shipped", ".csv"),
        published=PUBLISHED,
    output:
        claims=reported("claims.csv", "claims", "Verdicts"),
        remarks=reported("shipped/remarks.csv", "remarks", "Verdicts"),
    log:
        out("logs/judge_claims.log"),
    resources:
        **SHORT_JOB,
    params:
        published=content(*PUBLISHED),
        code=code("papers.claims"),
    shell:
        "entroseg --log {log:q} job papers.claims.judge_claims --tables {input.tables:q}"
        " --published {input.published:q} --claims {output.claims:q} --remarks {output.remarks:q}"


use rule judge_claims as judge_real_claims with:
    input:
        tables=gathered("real", ".csv"),
        published=PUBLISHED,
    output:
        claims=reported("real/claims.csv", "claims", "Verdicts"),
        remarks=reported("real/remarks.csv", "remarks", "Verdicts"),
    log:
        out("logs/judge_real_claims.log"),


rule write_report:
    input:
        **report_inputs("shipped", out("claims.csv")),
    output:
        page=reported("report.html", "report", "Verdicts"),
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
        " --remarks {input.remarks:q} --page {output.page:q}"


use rule write_report as write_real_report with:
    input:
        **report_inputs("real", out("real/claims.csv")),
    output:
        page=reported("real/report.html", "report", "Verdicts"),
    log:
        out("logs/write_real_report.log"),


rule record_papers:
    input:
        files=inputs_of_edition,
        results=out("{edition}/remarks.csv"),
    output:
        record=out("provenance/{edition}.json"),
    log:
        out("logs/record_papers/{edition}.log"),
    localrule: True
    params:
        versions=versions,
        sources=content(*PUBLISHED, *CATALOGUES, DOWNLOADS),
        folder=output_folder,
    shell:
        "entroseg --log {log:q} job pipeline.run_record.record_run --files {input.files:q}"
        " --versions {params.versions:q} --folder {params.folder:q} --record {output.record:q}"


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

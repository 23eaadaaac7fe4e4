# Maitre, Bloch and Sigelle (1994): filters and annealing schedules, compared by entropy.


include: "functions/maitre.smk"


rule tabulate_text:
    input:
        entropies=entropies_for_table_1(NOISY_TEXT, TEXT_LEVEL),
        published=MAITRE_TABLE,
    output:
        table=table_file("text/table1"),
    log:
        out("logs/tabulate_text/{edition}.log"),
    resources:
        **SHORT_JOB,
    params:
        published=content(MAITRE_TABLE),
        code=code("papers.maitre.filter_tables"),
    shell:
        "entroseg --log {log:q} job papers.maitre.filter_tables.tabulate_text"
        " --entropies {input.entropies:q} --published {input.published:q} --table {output.table:q}"


rule vary_text:
    input:
        text=out(f"{TEXT}/image.tif"),
        published=MAITRE_TABLE,
    output:
        spread=table_file("text/spread"),
        distances=table_file("text/distances"),
        patterns=table_file("text/patterns"),
    log:
        out("logs/vary_text/{edition}.log"),
    resources:
        **SHORT_JOB,
    params:
        options=as_json(PAPERS.text),
        seed=PAPERS.seed,
        published=content(MAITRE_TABLE),
        code=code("papers.maitre.text_spread"),
    shell:
        "entroseg --log {log:q} job papers.maitre.text_spread.vary_text --text {input.text:q}"
        " --published {input.published:q} --options {params.options:q} --seed {params.seed}"
        " --spread {output.spread:q} --distances {output.distances:q} --patterns {output.patterns:q}"


rule tabulate_documents:
    input:
        scenes=lambda wildcards: scene_files(wildcards.edition, "documents"),
        entropies=lambda wildcards: entropies_of_pages(wildcards.edition),
        levels=of_pages(f"{PAGE_LEVEL}/level.csv"),
    output:
        table=table_file("documents/filters"),
    log:
        out("logs/tabulate_documents/{edition}.log"),
    resources:
        **SHORT_JOB,
    params:
        code=code("papers.maitre.filter_tables"),
    shell:
        "entroseg --log {log:q} job papers.maitre.filter_tables.tabulate_documents"
        " --scenes {input.scenes:q} --entropies {input.entropies:q} --levels {input.levels:q}"
        " --table {output.table:q}"


rule draw_text:
    input:
        text=out(f"{NOISY_TEXT}/image.tif"),
        labels=[
            out(f"{image}/{TEXT_LEVEL}/labels.tif")
            for image in [NOISY_TEXT, *filtered(NOISY_TEXT, FILTERS_OF_TABLE_1)]
        ],
        spread=out("{edition}/text/spread.csv"),
        published=MAITRE_TABLE,
        documents=lambda wildcards: scene_files(wildcards.edition, "documents"),
        plain_pages=of_pages(f"{PAGE_LEVEL}/labels.tif"),
        smooth_pages=of_pages(f"filter_name~median5/{PAGE_LEVEL}/labels.tif"),
    output:
        figure1=figure_files("text/figure1"),
        figure2=figure_files("text/figure2"),
        figure3=figure_files("text/figure3"),
        other_filters=figure_files("text/other_filters"),
        table1_spread=figure_files("text/spread"),
        pages=figure_files("documents/pages"),
    log:
        out("logs/draw_text/{edition}.log"),
    resources:
        **SHORT_JOB,
    params:
        published=content(MAITRE_TABLE),
        code=code("papers.maitre.figures"),
    shell:
        "entroseg --log {log:q} job papers.maitre.figures.draw_text --text {input.text:q}"
        " --labels {input.labels:q} --spread {input.spread:q} --published {input.published:q}"
        " --documents {input.documents:q} --plain-pages {input.plain_pages:q}"
        " --smooth-pages {input.smooth_pages:q} --figure1 {output.figure1:q}"
        " --figure2 {output.figure2:q} --figure3 {output.figure3:q}"
        " --other-filters {output.other_filters:q} --table1-spread {output.table1_spread:q}"
        " --pages {output.pages:q}"


rule tabulate_angiogram:
    input:
        traces=of_schedules("curves.csv"),
        summaries=of_schedules("run.csv"),
    output:
        curves=table_file("{group}/curves"),
        runs=table_file("{group}/runs"),
    log:
        out("logs/tabulate_angiogram/{edition}-{group}.log"),
    wildcard_constraints:
        group=one_of(ANGIOGRAMS),
    resources:
        **SHORT_JOB,
    params:
        code=code("papers.maitre.schedule_tables"),
    shell:
        "entroseg --log {log:q} job papers.maitre.schedule_tables.tabulate_angiogram"
        " --traces {input.traces:q} --summaries {input.summaries:q}"
        " --curves {output.curves:q} --runs {output.runs:q}"


rule score_angiogram:
    input:
        unpack(lambda wildcards: scored_files(**wildcards)),
    output:
        accuracy=table_file("{group}/accuracy"),
    log:
        out("logs/score_angiogram/{edition}-{group}.log"),
    wildcard_constraints:
        group=one_of(ANGIOGRAMS),
    resources:
        **SHORT_JOB,
    params:
        code=code("papers.maitre.schedule_tables"),
    shell:
        "entroseg --log {log:q} job papers.maitre.schedule_tables.score_angiogram"
        " --image {input.image:q} --labels {input.labels:q} --start {input.start:q}"
        " --filtered {input.filtered:q} --truth {input.truth:q} --accuracy {output.accuracy:q}"


rule draw_angiogram:
    input:
        image=of_angiogram("image.tif"),
        zones=of_angiogram(f"{ZONES}/labels.tif"),
        start=of_angiogram(f"{OTSU}/labels.tif"),
        annealed=of_angiogram(f"{annealing(temperature=4, decay=0.9)}/labels.tif"),
        curves=out("{edition}/{group}/curves.csv"),
    output:
        figure4=figure_files("{group}/figure4"),
        figure5=figure_files("{group}/figure5"),
        figure6=figure_files("{group}/figure6"),
        figure7=figure_files("{group}/figure7"),
        figure8=figure_files("{group}/figure8"),
    log:
        out("logs/draw_angiogram/{edition}-{group}.log"),
    wildcard_constraints:
        group=one_of(ANGIOGRAMS),
    resources:
        **SHORT_JOB,
    params:
        code=code("papers.maitre.figures"),
    shell:
        "entroseg --log {log:q} job papers.maitre.figures.draw_angiogram --image {input.image:q}"
        " --zones {input.zones:q} --start {input.start:q} --annealed {input.annealed:q}"
        " --curves {input.curves:q} --figure4 {output.figure4:q} --figure5 {output.figure5:q}"
        " --figure6 {output.figure6:q} --figure7 {output.figure7:q} --figure8 {output.figure8:q}"

# Zhao, Li, Zhao and Wang (2016): the number of classes, by entropy splits and KL merges.


include: "functions/zhao.smk"


rule map_thresholds:
    input:
        scenes=lambda wildcards: scene_files(wildcards.edition, wildcards.group),
    output:
        table=table_file("{group}/thresholds"),
    log:
        out("logs/map_thresholds/{edition}-{group}.log"),
    wildcard_constraints:
        group=one_of(["mosaic", *LANDSCAPES]),
    priority: 1
    resources:
        **SHORT_JOB,
    params:
        segmenters=lambda wildcards: ["hmrf-fcm", *["c-means"] * (wildcards.group == "mosaic")],
        options=as_json(PAPERS.entropy_kl),
        seed=PAPERS.seed,
        code=code("papers.zhao.published_rule"),
    shell:
        "entroseg --log {log:q} job papers.zhao.published_rule.map_thresholds"
        " --scenes {input.scenes:q} --segmenters {params.segmenters} --options {params.options:q}"
        " --seed {params.seed} --table {output.table:q}"


rule probe_criteria:
    input:
        scenes=lambda wildcards: scene_files(wildcards.edition, "mosaic", "radar"),
    output:
        entropies=table_file("mosaic/class_entropies"),
        pairs=table_file("mosaic/class_pairs"),
    log:
        out("logs/probe_criteria/{edition}.log"),
    resources:
        **SHORT_JOB,
    params:
        options=as_json(PAPERS.entropy_kl),
        code=code("papers.zhao.published_rule"),
    shell:
        "entroseg --log {log:q} job papers.zhao.published_rule.probe_criteria"
        " --scenes {input.scenes:q} --options {params.options:q}"
        " --entropies {output.entropies:q} --pairs {output.pairs:q}"


rule vary_starts:
    input:
        scenes=mosaic_files,
        thresholds=out("{edition}/mosaic/thresholds.csv"),
    output:
        table=table_file("mosaic/starts"),
        split_classes=table_file("mosaic/split_classes"),
    log:
        out("logs/vary_starts/{edition}.log"),
    priority: 2  # The longest job. It starts early, and compiles what estimate_classes needs.
    resources:
        **SHORT_JOB,
    params:
        options=as_json(PAPERS.entropy_kl),
        starts=as_json(PAPERS.starts),
        seed=PAPERS.seed,
        code=code("papers.zhao.starts"),
    shell:
        "entroseg --log {log:q} job papers.zhao.starts.vary_starts --scenes {input.scenes:q}"
        " --thresholds {input.thresholds:q} --options {params.options:q} --starts {params.starts:q}"
        " --seed {params.seed} --table {output.table:q} --split-classes {output.split_classes:q}"


rule tabulate_mosaic:
    input:
        scenes=mosaic_files,
        hmrf_fcm=MOSAIC_PHASES[-1],
        c_means=MOSAIC_OTHERS[0],
        free=MOSAIC_OTHERS[1],
        counts=counts_beside([MOSAIC_PHASES[-1], *MOSAIC_OTHERS]),
    output:
        table=table_file("mosaic/table1"),
        results=table_file("mosaic/results"),
    log:
        out("logs/tabulate_mosaic/{edition}.log"),
    resources:
        **SHORT_JOB,
    params:
        code=code("papers.zhao.tables"),
    shell:
        "entroseg --log {log:q} job papers.zhao.tables.tabulate_mosaic --scenes {input.scenes:q}"
        " --hmrf-fcm {input.hmrf_fcm:q} --c-means {input.c_means:q} --free {input.free:q}"
        " --table {output.table:q} --results {output.results:q}"


rule draw_mosaic:
    input:
        scenes=mosaic_files,
        phases=MOSAIC_PHASES,
        c_means=MOSAIC_OTHERS[0],
        free=MOSAIC_OTHERS[1],
        results=out("{edition}/mosaic/results.csv"),
        thresholds=out("{edition}/mosaic/thresholds.csv"),
        starts=out("{edition}/mosaic/starts.csv"),
        entropies=out("{edition}/mosaic/class_entropies.csv"),
        pairs=out("{edition}/mosaic/class_pairs.csv"),
    output:
        figure1=figure_files("mosaic/figure1"),
        rules=figure_files("mosaic/rules"),
        thresholds=figure_files("mosaic/thresholds"),
        starts=figure_files("mosaic/starts"),
        criteria=figure_files("mosaic/criteria"),
        counts=figure_files("mosaic/entropy_by_count"),
    log:
        out("logs/draw_mosaic/{edition}.log"),
    resources:
        **SHORT_JOB,
    params:
        code=code("papers.zhao.figures"),
    shell:
        "entroseg --log {log:q} job papers.zhao.figures.draw_mosaic --scenes {input.scenes:q}"
        " --phases {input.phases:q} --c-means {input.c_means:q} --free {input.free:q}"
        " --results {input.results:q} --thresholds {input.thresholds:q} --starts {input.starts:q}"
        " --entropies {input.entropies:q} --pairs {input.pairs:q} --figure1 {output.figure1:q}"
        " --rules-figure {output.rules:q} --thresholds-figure {output.thresholds:q}"
        " --starts-figure {output.starts:q} --criteria-figure {output.criteria:q}"
        " --counts-figure {output.counts:q}"


rule tabulate_scenes:
    input:
        unpack(lambda wildcards: landscape_files(**wildcards)),
        counts=landscape_counts,
        thresholds=out("{edition}/{group}/thresholds.csv"),
        mosaic_thresholds=out("{edition}/mosaic/thresholds.csv"),
    output:
        results=table_file("{group}/results"),
    log:
        out("logs/tabulate_scenes/{edition}-{group}.log"),
    wildcard_constraints:
        group=one_of(LANDSCAPES),
    resources:
        **SHORT_JOB,
    params:
        options=as_json(PAPERS.entropy_kl),
        code=code("papers.zhao.tables"),
    shell:
        "entroseg --log {log:q} job papers.zhao.tables.tabulate_scenes --scenes {input.scenes:q}"
        " --fitted {input.fitted:q} --free {input.free:q} --thresholds {input.thresholds:q}"
        " --mosaic-thresholds {input.mosaic_thresholds:q} --options {params.options:q}"
        " --results {output.results:q}"


rule draw_scenes:
    input:
        unpack(lambda wildcards: landscape_files(**wildcards)),
        results=out("{edition}/{group}/results.csv"),
        thresholds=out("{edition}/{group}/thresholds.csv"),
    output:
        figure=figure_files("{group}/segmentations"),
        thresholds=figure_files("{group}/thresholds"),
    log:
        out("logs/draw_scenes/{edition}-{group}.log"),
    wildcard_constraints:
        group=one_of(LANDSCAPES),
    resources:
        **SHORT_JOB,
    params:
        code=code("papers.zhao.figures"),
    shell:
        "entroseg --log {log:q} job papers.zhao.figures.draw_scenes --scenes {input.scenes:q}"
        " --fitted {input.fitted:q} --free {input.free:q}"
        " --results {input.results:q} --thresholds {input.thresholds:q}"
        " --figure {output.figure:q} --thresholds-figure {output.thresholds:q}"

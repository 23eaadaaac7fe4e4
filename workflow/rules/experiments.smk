# The stages on the user's images, crossed as `experiments` says, and compared by entropy.


from entroseg.cli.stages import check_options
from entroseg.pipeline.experiments import LISTS

EXPERIMENTS = CONFIG.experiments

with exit_on_mistakes():
    for key, (command, _) in LISTS.items():
        for folder in filter(None, EXPERIMENTS.stages(key)):
            check_options(command, flags(folder.partition("_")[2]))
reserve_names("experiments", "experiments")
JOB_TITLES[out("experiments")] = JOB_TITLES[out("provenance")] = "Experiments: the comparison"


wildcard_constraints:
    sample="[^/]+",


include: "functions/experiments.smk"


rule import_image:
    input:
        made=lambda wildcards: made_by_rules(inputs_of(wildcards).files.values()),
        records=RECORDS,
    output:
        image=out("experiments/stages/{sample}/image.tif"),
    log:
        out("logs/import_image/{sample}.log"),
    resources:
        **SHORT_JOB,
    params:
        inputs=inputs_as_json,
        digest=digest_of_inputs("truth", "truth_ignore", "zones"),
        code=code("steps.stages.import_image"),
    shell:
        "entroseg --log {log:q} job steps.stages.import_image.import_image --inputs {params.inputs:q}"
        " --image {output.image:q}"


rule import_truth:
    input:
        made=lambda wildcards: made_by_rules(inputs_of(wildcards).files.values()),
        records=RECORDS,
    output:
        truth=out("experiments/stages/{sample}/truth.tif"),
    log:
        out("logs/import_truth/{sample}.log"),
    resources:
        **SHORT_JOB,
    params:
        inputs=inputs_as_json,
        digest=digest_of_inputs("zones"),
        code=code("steps.stages.import_image"),
    shell:
        "entroseg --log {log:q} job steps.stages.import_image.import_truth --inputs {params.inputs:q}"
        " --truth {output.truth:q}"


rule import_zones:
    input:
        made=lambda wildcards: made_by_rules(inputs_of(wildcards).files.values()),
        records=RECORDS,
    output:
        zones=out("experiments/stages/{sample}/zones.tif"),
    log:
        out("logs/import_zones/{sample}.log"),
    resources:
        **SHORT_JOB,
    params:
        inputs=inputs_as_json,
        digest=digest_of_inputs("truth", "truth_ignore"),
        code=code("steps.stages.import_image"),
    shell:
        "entroseg --log {log:q} job steps.stages.import_image.import_zones"
        " --inputs {params.inputs:q} --zones {output.zones:q}"


rule map_image_thresholds:
    input:
        image=out("{image}/image.tif"),
        truth=truth_of_image,
    output:
        table=out("{image}/classes_{options}/thresholds.csv"),
    log:
        out("logs/map_image_thresholds/{image}/{options}.log"),
    threads: 1
    resources:
        mem_mb=stage_mem_mb,
        runtime=lambda wildcards, input, attempt: 5 * stage_minutes(wildcards, input, attempt),
        turn=1,
    params:
        code=code("experiments.threshold_map"),
    shell:
        "entroseg --log {log:q} job experiments.threshold_map.map_thresholds --image {input.image:q}"
        " --truth {input.truth:q} --options {wildcards.options:q} --table {output.table:q}"


rule draw_image_thresholds:
    input:
        table=out("{labels}/thresholds.csv"),
    output:
        picture=out("{labels}/thresholds.png"),
    log:
        out("logs/draw_image_thresholds/{labels}.log"),
    resources:
        **SHORT_JOB,
    params:
        code=code("experiments.charts"),
    shell:
        "entroseg --log {log:q} job experiments.charts.draw_thresholds --table {input.table:q}"
        " --picture {output.picture:q}"


rule draw_image_curves:
    input:
        curves=curves_of_schedules,
    output:
        picture=out("{labels}/schedules.png"),
    log:
        out("logs/draw_image_curves/{labels}.log"),
    resources:
        **SHORT_JOB,
    params:
        code=code("experiments.charts"),
    shell:
        "entroseg --log {log:q} job experiments.charts.draw_schedules --curves {input.curves:q}"
        " --picture {output.picture:q}"


rule compare_methods:
    input:
        entropies=entropy_tables,
        labels=label_maps,
        runs=run_tables,
        truths=imported("truth"),
        zones=imported("zones"),
    output:
        table=reported("experiments/comparison.csv", "comparison", "Experiments"),
        picture=reported("experiments/comparison.png", "comparison", "Experiments"),
        drawing=out("experiments/comparison.pdf"),
    log:
        out("logs/compare_methods.log"),
    resources:
        **SHORT_JOB,
    params:
        names=names_as_json,
        code=code("experiments.compare_methods"),
    shell:
        "entroseg --log {log:q} job experiments.compare_methods.compare_methods"
        " --entropies {input.entropies:q} --truths {input.truths:q} --zones {input.zones:q}"
        " --names {params.names:q} --table {output.table:q}"
        " --figure {output.picture:q} {output.drawing:q}"


rule report_experiments:
    input:
        table=rules.compare_methods.output.table,
        labels=label_maps,
        images=unfiltered_images,
        truths=imported("truth"),
        zones=imported("zones"),
        figures=experiment_figures,
        templates=templates_of("experiments"),
    output:
        page=reported("experiments/report.html", "experiments_report", "Experiments"),
    log:
        out("logs/report_experiments.log"),
    resources:
        **SHORT_JOB,
    params:
        names=names_as_json,
        templates=content(*templates_of("experiments")),
        code=code("experiments.report"),
    shell:
        "entroseg --log {log:q} job experiments.report.write_report --table {input.table:q}"
        " --marks {input.truths:q} {input.zones:q} --figures {input.figures:q}"
        " --names {params.names:q} --templates {input.templates:q} --page {output.page:q}"


rule record_experiments:
    input:
        results=rules.compare_methods.output.table,
    output:
        record=out("provenance/experiments.json"),
    log:
        out("logs/record_experiments.log"),
    localrule: True
    params:
        files=subject_files,
        digest=digest_of_subjects,
        versions=versions,
        folder=output_folder,
    shell:
        "entroseg --log {log:q} job pipeline.run_record.record_run --files {params.files:q}"
        " --versions {params.versions:q} --folder {params.folder:q} --record {output.record:q}"


rule experiments:
    input:
        rules.compare_methods.output,
        rules.report_experiments.output,
        rules.record_experiments.output,
        lambda w: with_sources(entropy_tables(w) + imported("truth")(w) + imported("zones")(w)),

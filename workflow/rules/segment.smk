# A batch. Small images share a job, a huge one is shared by several, and each file is a target.

from entroseg.pipeline.folder import keep_edits
from entroseg.pipeline.plan import EVERY_SAMPLE, JOBS, make_plan, read_plan
from entroseg.batch.check import PASSED
from entroseg.batch.job import RESULT_FILES

MODEL = [out("model.json")] if CONFIG.shared_model else []
CHANGE = [out("change/change.csv")] if CONFIG.batch.change else []
JOB = out(f"{JOBS}/{{group}}.json")
FITTED = out(f"{STATE}/tiles/{{group}}/fitted")
PART = out(f"{STATE}/tiles/{{group}}/part{{part}}")
OUTCOMES = out(f"{STATE}/outcomes/{{group}}.json")

reserve_names(
    "a batch",
    "samples",
    "summary.csv",
    "measurements.csv",
    "pooled_confusion.csv",
    "report.html",
    *["change"] * len(CHANGE),
    *["model.json"] * len(MODEL),
)

if workflow.is_main_process and not workflow.output_settings.dryrun:
    keep_edits(
        CONFIG.output,
        ["summary.csv", "measurements.csv", "pooled_confusion.csv", *["model.json"] * len(MODEL)],
    )


include: "functions/segment.smk"


wildcard_constraints:
    group="[^/]+",


if MODEL:

    rule fit_shared_model:
        input:
            job=planned(ancient(JOB.format(group=EVERY_SAMPLE))),
            records=RECORDS,
        output:
            model=MODEL,
        log:
            out("logs/fit_shared_model.log"),
        benchmark:
            out("logs/fit_shared_model.tsv")
        threads: group_threads
        resources:
            mem_mb=group_mem_mb,
            runtime=group_minutes,
        params:
            samples=group_digest,
            code=code("batch.shared_model"),
        shell:
            "entroseg --log {log:q} job batch.shared_model.fit_shared_model"
            " --job {input.job:q} --model {output.model:q} --threads {threads}"


rule fit_huge_sample:
    input:
        job=ancient(JOB),
        model=MODEL,
        records=RECORDS,
    output:
        fitted=temp(directory(FITTED)),
    log:
        out("logs/fit_huge_sample/{group}.log"),
    threads: group_threads
    resources:
        mem_mb=group_mem_mb,
        runtime=group_minutes,
    params:
        sample=group_digest,
        folder=output_folder,
    shell:
        "entroseg --log {log:q} job batch.huge_sample.fit_huge_sample"
        " --job {input.job:q} --folder {params.folder:q} --model {input.model:q}"
        " --fitted {output.fitted:q} --threads {threads}"


rule label_tiles:
    input:
        job=ancient(JOB),
        model=MODEL,
        fitted=FITTED,
    output:
        labelled=temp(directory(PART)),
    log:
        out("logs/label_tiles/{group}.{part}.log"),
    wildcard_constraints:
        part=r"\d+",
    threads: group_threads
    resources:
        mem_mb=group_mem_mb,
        runtime=group_minutes,
    params:
        parts=lambda wildcards: group_of(wildcards).parts,
    shell:
        "entroseg --log {log:q} job batch.huge_sample.label_tiles"
        " --job {input.job:q} --model {input.model:q} --fitted {input.fitted:q}"
        " --part {wildcards.part} --parts {params.parts} --labelled {output.labelled:q}"
        " --threads {threads}"


# Snakemake deletes a job's outputs before it runs. So this rule, which redoes only some of its
# samples, declares their outcomes, and sample_file declares their files.
rule segment_samples:
    input:
        unpack(group_inputs),
        model=MODEL,
    output:
        outcomes=OUTCOMES,
    log:
        out("logs/segment_samples/{group}.log"),
    benchmark:
        out("logs/segment_samples/{group}.tsv")
    threads: group_threads
    resources:
        mem_mb=group_mem_mb,
        runtime=group_minutes,
    params:
        samples=group_digest,
        folder=output_folder,
    shell:
        "entroseg --log {log:q} job batch.group.segment_samples"
        " --job {input.job:q} --folder {params.folder:q} --model {input.model:q}"
        " --stages {input.stages:q} --outcomes {output.outcomes:q} --threads {threads}"


rule sample_file:
    input:
        outcomes=outcomes_of_sample,
    output:
        file=update(out("samples/{sample}/{file}")),
    log:
        out("logs/sample_file/{sample}-{file}.log"),
    wildcard_constraints:
        sample="[^/]+",
        file=RESULT_FILES,
    retries: 0
    localrule: True
    params:
        folder=output_folder,
    shell:
        "test -e {output.file:q} || entroseg --log {log:q} job batch.check.explain_missing_file"
        " --folder {params.folder:q} --sample {wildcards.sample} --file {wildcards.file}"


if CHANGE:

    # The step replaces its own files in change/, and keeps the user's.
    rule compare_dates:
        input:
            listing=planned(out(f"{JOBS}/listing.json")),
            outcomes=lambda _: expand(OUTCOMES, group=plan().groups),
        output:
            table=update(CHANGE[0]),
        log:
            out("logs/compare_dates.log"),
        resources:
            mem_mb=group_mem_mb,
            runtime=group_minutes,
        params:
            folder=output_folder,
            code=code("batch.change"),
        shell:
            "entroseg --log {log:q} job batch.change.compare_dates"
            " --listing {input.listing:q} --folder {params.folder:q} --table {output.table:q}"


rule summarise_batch:
    input:
        CHANGE,
        listing=planned(out(f"{JOBS}/listing.json")),
        outcomes=lambda _: expand(OUTCOMES, group=plan().groups),
    output:
        table=reported("summary.csv", "batch_summary", "Batch"),
        measured=reported("measurements.csv", "batch_measurements", "Batch"),
        report=reported("report.html", "batch_report", "Batch"),
    log:
        out("logs/summarise_batch.log"),
    localrule: True
    params:
        folder=output_folder,
    shell:
        "entroseg --log {log:q} job batch.summary.summarise_batch"
        " --listing {input.listing:q} --folder {params.folder:q}"
        " --table {output.table:q} --measured {output.measured:q} --report {output.report:q}"


rule check_samples:
    input:
        table=out("summary.csv"),
    output:
        passed=out(PASSED),
    log:
        out("logs/check_samples.log"),
    retries: 0
    localrule: True
    shell:
        "entroseg --log {log:q} job batch.check.check_samples --table {input.table:q}"
        " --passed {output.passed:q}"


rule labels:
    input:
        lambda _: [out(f"samples/{id}/{name}") for id, name in plan().labels.items()],


rule batch:
    input:
        rules.summarise_batch.output,
        MODEL,

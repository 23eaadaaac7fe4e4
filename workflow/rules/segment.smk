# A batch. Small images share a job, a huge one is shared by several, and each file is a target.

from functools import cache

from entroseg.pipeline.plan import EVERY_SAMPLE, JOBS, make_plan, read_plan
from entroseg.batch.check import PASSED
from entroseg.batch.job import RESULT_FILES

MODEL = [out("model.json")] if CONFIG.shared_model else []
JOB = out(JOBS + "/{group}.json")
FITTED = out(STATE + "/tiles/{group}/fitted")
PART = out(STATE + "/tiles/{group}/part{part}")
OUTCOMES = out(STATE + "/outcomes/{group}.json")

reserve_names(
    "a batch",
    "samples",
    "summary.csv",
    "measurements.csv",
    "report.html",
    *["model.json"] * len(MODEL),
)


wildcard_constraints:
    group="[^/]+",


@cache
def plan():
    if not workflow.is_main_process:
        return read_plan(CONFIG)
    samples = samples_of("samples", CONFIG.samples)
    with exit_on_mistakes():
        return make_plan(CONFIG, samples, forced_samples(samples))


def forced_samples(samples):
    """A job skips its finished samples, so it must be told of --forceall, -R and -f."""
    asked = workflow.dag_settings
    forced = {*asked.forcerun, *(asked.targets if asked.forcetargets else ())}
    steps = ("fit_shared_model", "fit_huge_sample", "label_tiles", "segment_samples")
    if asked.forceall or any(name.endswith(steps) for name in forced):
        return set(samples)
    folders = {Path(name).absolute().parent for name in forced}
    return {id for id in samples if Path(out(f"samples/{id}")).absolute() in folders}


def group_of(wildcards):
    return plan().groups[wildcards.group] if wildcards else plan().everything


def group_threads(wildcards):
    return group_of(wildcards).threads


def group_mem_mb(wildcards, attempt):
    return group_of(wildcards).mem_mb(CONFIG.batch.budget, attempt)


def group_minutes(wildcards, attempt):
    return group_of(wildcards).minutes(attempt)


def group_digest(wildcards):
    return plan().digests[wildcards.get("group", EVERY_SAMPLE)]


def group_inputs(wildcards):
    """Images count by their digests, so only those that other rules make are inputs."""
    group, name = group_of(wildcards), wildcards.group
    is_open = not plan().unfinished.isdisjoint(group.ids)
    parts = expand(PART, group=name, part=range(group.parts))
    return {
        "job": rerun_if(is_open or not Path(OUTCOMES.format(group=name)).exists(), JOB),
        "images": ancient(made_by_rules([*CONFIG.samples, *plan().files_of(name)])),
        "stages": [FITTED, *parts] if parts else [],
    }


def planned(path):
    """A file that the plan writes."""
    return lambda wildcards: plan() and path


def outcomes_of_sample(wildcards):
    """A finished sample's files do not change when its neighbours in the job are redone."""
    with exit_on_mistakes():
        outcomes = OUTCOMES.format(group=plan().group_of(wildcards.sample))
    return rerun_if(MODEL or wildcards.sample in plan().unfinished, outcomes)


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
        folder=out("."),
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
        folder=out("."),
    shell:
        "entroseg --log {log:q} job batch.group.segment_samples"
        " --job {input.job:q} --folder {params.folder:q} --model {input.model:q}"
        " --stages {input.stages:q} --outcomes {output.outcomes:q} --threads {threads}"


rule sample_file:
    input:
        outcomes=outcomes_of_sample,
    output:
        file=update(out("samples/{sample}/{file}")),
    wildcard_constraints:
        sample="[^/]+",
        file=RESULT_FILES,
    retries: 0
    localrule: True
    params:
        folder=out("."),
    shell:
        "test -e {output.file:q} || entroseg job batch.check.explain_missing_file"
        " --folder {params.folder:q} --sample {wildcards.sample} --file {wildcards.file}"


rule summarise_batch:
    input:
        listing=planned(out(JOBS + "/listing.json")),
        outcomes=lambda _: expand(OUTCOMES, group=plan().groups),
    output:
        table=report(out("summary.csv"), category="Batch"),
        measured=report(out("measurements.csv"), category="Batch"),
        report=report(out("report.html"), category="Batch"),
    log:
        out("logs/summarise_batch.log"),
    localrule: True
    params:
        folder=out("."),
    shell:
        "entroseg --log {log:q} job batch.summary.summarise_batch"
        " --listing {input.listing:q} --folder {params.folder:q}"
        " --table {output.table:q} --measured {output.measured:q} --report {output.report:q}"


rule check_samples:
    input:
        table=out("summary.csv"),
    output:
        passed=out(PASSED),
    retries: 0
    localrule: True
    shell:
        "entroseg job batch.check.check_samples --table {input.table:q}"
        " --passed {output.passed:q}"


rule labels:
    input:
        lambda _: [out(f"samples/{id}/{name}") for id, name in plan().labels.items()],


rule batch:
    input:
        rules.summarise_batch.output,
        MODEL,

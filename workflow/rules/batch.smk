# A batch of the user's images. samples/ID is no rule's output, since Snakemake would delete it.

from pathlib import Path

from entroseg.pipeline.plan import make_plan, read_plan

with exit_on_mistakes():
    PLAN = make_plan(CONFIG, RECIPES.contents) if RECIPES.plans else read_plan(CONFIG)

SAMPLES = out("samples")
MODEL = out("model.json") if CONFIG.batch.shared_model else None
FITTED = out(".entroseg/stages/{group}/fitted")
PART = out(".entroseg/stages/{group}/part{part}")
CARDS = out(".entroseg/cards/{group}.json")


wildcard_constraints:
    group="[^/]+",
    part=r"\d+",


def group_of(wildcards):
    return PLAN.groups[wildcards.group]


def group_threads(wildcards):
    return group_of(wildcards).threads


def group_mem_mb(wildcards, attempt):
    return PLAN.mem_mb(group_of(wildcards), attempt)


def group_minutes(wildcards, attempt):
    return PLAN.minutes(group_of(wildcards), attempt)


def group_recipes(wildcards):
    return PLAN.recipes_of(wildcards.group)


def group_places(wildcards):
    paths = PLAN.paths_of(group_of(wildcards).ids)
    return {"folder": CONFIG.output, "paths": paths, "memory": PLAN.budget}


def group_stages(wildcards):
    parts = expand(PART, part=range(group_of(wildcards).parts), allow_missing=True)
    return {"model": MODEL, "fitted": FITTED if parts else None, "parts": parts}


def group_is_finished(wildcards):
    return PLAN.is_finished(wildcards.group, CONFIG.output, Path(MODEL) if MODEL else None)


if MODEL:

    rule fit_shared_model:
        input:
            step(
                "steps.batch.shared_model:fit_shared_model",
                settings=lambda _: {"recipes": PLAN.fitting_recipes()},
                untracked=lambda _: {"paths": PLAN.paths_of(PLAN.samples), "memory": PLAN.budget},
            ),
        output:
            model=MODEL,
        log:
            out("logs/fit_shared_model.log"),
        threads: PLAN.everything().threads
        resources:
            mem_mb=lambda _, attempt: PLAN.mem_mb(PLAN.everything(), attempt),
            runtime=lambda _, attempt: PLAN.minutes(PLAN.everything(), attempt),
        params:
            call=CALL,
        shell:
            RUN_STEP


rule fit_huge_sample:
    input:
        step(
            "steps.batch.sample:fit_huge_sample",
            made={"model": MODEL},
            settings={"recipes": group_recipes},
            untracked=group_places,
        ),
    output:
        fitted=temp(directory(FITTED)),
    log:
        out("logs/fit_huge_sample/{group}.log"),
    threads: group_threads
    resources:
        mem_mb=group_mem_mb,
        runtime=group_minutes,
    params:
        call=CALL,
    shell:
        RUN_STEP


rule label_tiles:
    input:
        step(
            "steps.batch.sample:label_tiles",
            made={"model": MODEL, "fitted": FITTED},
            settings={
                "recipes": group_recipes,
                "part": lambda wildcards: int(wildcards.part),
                "parts": lambda wildcards: group_of(wildcards).parts,
            },
            untracked=group_places,
        ),
    output:
        labelled=temp(directory(PART)),
    log:
        out("logs/label_tiles/{group}.{part}.log"),
    threads: group_threads
    resources:
        mem_mb=group_mem_mb,
        runtime=group_minutes,
    params:
        call=CALL,
    shell:
        RUN_STEP


rule segment_samples:
    input:
        step(
            "steps.batch.group:segment_samples",
            made=group_stages,
            settings={"recipes": group_recipes},
            untracked=group_places,
            intact=group_is_finished,
        ),
    output:
        cards=CARDS,
    log:
        out("logs/segment_samples/{group}.log"),
    threads: group_threads
    resources:
        mem_mb=group_mem_mb,
        runtime=group_minutes,
    params:
        call=CALL,
    shell:
        RUN_STEP


rule summarise_batch:
    input:
        step(
            "steps.batch.summary:summarise_batch",
            made={"cards": expand(CARDS, group=PLAN.groups)},
            raw={"template": HOME / "workflow/report/batch.html"},
            settings=lambda _: {"samples": PLAN.listing(), "shared": bool(MODEL)},
        ),
    output:
        table=out("summary.csv"),
        report=out("report.html"),
    log:
        out("logs/summarise_batch.log"),
    localrule: True
    params:
        call=CALL,
    shell:
        RUN_STEP


rule batch:
    input:
        rules.summarise_batch.output,

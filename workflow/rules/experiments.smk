# The stages on the user's images, crossed as `experiments` says, and compared by entropy.

import json
from functools import cache

from entroseg.cli.stages import check_options
from entroseg.pipeline.contents import Contents
from entroseg.pipeline.experiments import LISTS
from entroseg.pipeline.records import digest_of

EXPERIMENTS = CONFIG.experiments

with exit_on_mistakes():
    for key, (command, _) in LISTS.items():
        for folder in filter(None, EXPERIMENTS.stages(key)):
            check_options(command, flags(folder.partition("_")[2]))
reserve_names("experiments", "experiments")


wildcard_constraints:
    sample="[^/]+",


@cache
def subjects():
    return samples_of("experiments", EXPERIMENTS.images)


@cache
def contents():
    return Contents(CONFIG.output / STATE / "contents.json")


def inputs_of(wildcards):
    if wildcards.sample not in subjects():
        raise SystemExit(f"Error: `experiments` has no image with the id `{wildcards.sample}`.")
    return subjects()[wildcards.sample].inputs


def inputs_as_json(wildcards, input):
    """It takes `input` so that Snakemake does not track it: the files may move."""
    return json.dumps(vars(inputs_of(wildcards)), default=str)


def digest_of_inputs(*unused):
    def digest(wildcards):
        inputs = inputs_of(wildcards)
        files = {role: contents().digests(path) for role, path in inputs.files.items()}
        contents().save()
        return digest_of({k: v for k, v in (vars(inputs) | files).items() if k not in unused})

    return digest


def entropy_tables(_):
    """Every method is measured on the same greys: those before any filter."""
    with exit_on_mistakes():
        folders = EXPERIMENTS.label_folders([f"experiments/stages/{id}" for id in subjects()])
    return [out(f"{folder}/entropy_greys~unfiltered.csv") for folder in folders]


def truths(_):
    scored = [id for id, sample in subjects().items() if sample.inputs.truth]
    return [out(f"experiments/stages/{id}/truth.tif") for id in scored]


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
        digest=digest_of_inputs("truth", "truth_ignore"),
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
        digest=digest_of_inputs(),
        code=code("steps.stages.import_image"),
    shell:
        "entroseg --log {log:q} job steps.stages.import_image.import_truth --inputs {params.inputs:q}"
        " --truth {output.truth:q}"


rule compare_methods:
    input:
        entropies=entropy_tables,
        labels=lambda w: [str(Path(path).with_name("labels.tif")) for path in entropy_tables(w)],
        truths=truths,
    output:
        table=report(out("experiments/comparison.csv"), category="experiments"),
        picture=report(out("experiments/comparison.png"), category="experiments"),
        drawing=out("experiments/comparison.pdf"),
    log:
        out("logs/compare_methods.log"),
    resources:
        **SHORT_JOB,
    params:
        names=lambda _: json.dumps({id: sample.name for id, sample in subjects().items()}),
        code=code("experiments.compare_methods"),
    shell:
        "entroseg --log {log:q} job experiments.compare_methods.compare_methods"
        " --entropies {input.entropies:q} --truths {input.truths:q} --names {params.names:q}"
        " --table {output.table:q} --figure {output.picture:q} {output.drawing:q}"


rule experiments:
    input:
        rules.compare_methods.output,
        lambda wildcards: with_sources(entropy_tables(wildcards) + truths(wildcards)),

# entroseg's workflow. docs/workflow.md explains it, and config.yaml holds its settings.


report: "workflow/report/captions/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/stages.smk"
# Where the images come from.
include: "workflow/rules/samples.smk"
include: "workflow/rules/scenes.smk"
# The six stages.
include: "workflow/rules/noise.smk"
include: "workflow/rules/filter.smk"
include: "workflow/rules/threshold.smk"
include: "workflow/rules/entropy.smk"
include: "workflow/rules/anneal.smk"
include: "workflow/rules/estimate_classes.smk"


RESULTS = []

if CONFIG.samples:

    include: "workflow/rules/segment.smk"

    RESULTS += rules.batch.input


if CONFIG.experiments.images:

    include: "workflow/rules/experiments.smk"

    RESULTS += rules.experiments.input


if CONFIG.is_of_the_papers:

    include: "workflow/rules/papers.smk"

    RESULTS += rules.papers.input


# An installed package has no benchmarks.
if (HOME / "benchmarks").is_dir():

    include: "workflow/rules/quality.smk"


rule results:
    input:
        RESULTS,


rule all:
    default_target: True
    input:
        RESULTS,
        rules.check_samples.output if CONFIG.samples else [],

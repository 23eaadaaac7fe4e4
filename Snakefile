# entroseg's workflow. docs/workflow.md explains it, and config.yaml holds its settings.


include: "workflow/rules/common.smk"
include: "workflow/rules/samples.smk"


if CONFIG.samples:

    include: "workflow/rules/segment.smk"

else:

    include: "workflow/rules/papers.smk"


# An installed package has no benchmarks.
if (HOME / "benchmarks").is_dir():

    include: "workflow/rules/quality.smk"


rule results:
    input:
        rules.batch.input if CONFIG.samples else rules.papers.input,


rule all:
    default_target: True
    input:
        rules.results.input,
        rules.check_samples.output if CONFIG.samples else [],

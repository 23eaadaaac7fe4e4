# The inputs, params and resources of the rules in ../segment.smk.

from functools import cache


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

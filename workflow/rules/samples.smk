# The user's images. Where other rules make them, they are listed only after those have run.

from entroseg.pipeline.folder import RUN
from entroseg.pipeline.samples import gather_samples, with_parts

# For each list in the config and each round of waiting, the files that other rules make.
AWAITED = {}


def made_by_rules(paths):
    """Those of the files that a rule of the user's makes, as that rule spells them."""
    theirs = [rule for rule in workflow.rules if not str(rule.snakefile).startswith(OUR_RULES)]
    spellings = {form(path) for path in paths for form in (str, os.path.relpath) if theirs}
    return sorted(path for path in spellings if any(rule.is_producer(path) for rule in theirs))


def rerun_if(is_needed, path):
    """A file that each run writes anew, as an input that makes a job run only if it is needed."""
    return path if is_needed else ancient(path)


def samples_of(key, paths):
    """The samples that `paths` name. A rule may make a sheet, and others the images in it."""

    def wait_for(round, files):
        AWAITED[round] = made_by_rules(files)
        if AWAITED[round] and workflow.is_main_process:
            checkpoints.await_images.get(round=round)

    wait_for(f"{key}-listed", paths)
    with exit_on_mistakes():
        samples = gather_samples(CONFIG, paths)
    named = {path for sample in samples.values() for path in sample.inputs.files.values()}
    wait_for(f"{key}-named", named - set(paths))
    with exit_on_mistakes():
        return with_parts(samples, CONFIG)


def awaited(wildcards):
    files = AWAITED[wildcards.round]
    is_missing = not all(map(os.path.exists, [*files, AWAITED_FLAG.format(**wildcards)]))
    return {"files": files, "run": rerun_if(is_missing, out(RUN))}


OUR_RULES = str(HOME / "workflow" / "rules")
AWAITED_FLAG = out(f"{STATE}/awaited/{{round}}")


checkpoint await_images:
    input:
        unpack(awaited),
    output:
        touch(AWAITED_FLAG),
    localrule: True

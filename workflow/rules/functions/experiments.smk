# The paths, inputs and params of ../experiments.smk.

import json
from functools import cache

from entroseg.pipeline.contents import Contents
from entroseg.pipeline.records import digest_of
from entroseg.pipeline.stages import options_in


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


def subject_folders():
    folders = {f"experiments/stages/{id}": sample.name for id, sample in subjects().items()}
    JOB_TITLES.update({out(folder): f"Experiments: {name}" for folder, name in folders.items()})
    return list(folders)


def label_folders():
    with exit_on_mistakes():
        return EXPERIMENTS.label_folders(subject_folders())


def entropy_tables(_):
    """Every method is measured on the same greys: those before any filter."""
    return [out(f"{folder}/entropy_greys~unfiltered.csv") for folder in label_folders()]


def label_maps(_):
    return [out(f"{folder}/labels.tif") for folder in label_folders()]


def run_tables(_):
    return [out(f"{folder}/run.csv") for folder in label_folders() if options_in(folder, "anneal")]


def imported(role):
    """The truths or the zones, of the images that have them."""
    return lambda _: [
        out(f"experiments/stages/{id}/{role}.tif")
        for id, sample in subjects().items()
        if getattr(sample.inputs, role)
    ]


def truth_of_image(wildcards):
    scene = scene_of(wildcards.image)
    return [out(f"{scene}/truth.tif")] if subjects()[Path(scene).name].inputs.truth else []


def unfiltered_images(_):
    return sorted({out(image_of(folder, unfiltered=True)) for folder in label_folders()})


def curves_of_schedules(wildcards):
    schedules = filter(None, EXPERIMENTS.stages("schedules"))
    return [out(f"{wildcards.labels}/{schedule}/curves.csv") for schedule in schedules]


def experiment_figures(_):
    """The curves of each threshold's schedules, and the maps of Zhao's thresholds."""
    starts = [Path(folder).parent for folder in label_folders() if options_in(folder, "anneal")]
    maps = EXPERIMENTS.threshold_maps(subject_folders())
    return [
        *(out(f"{start}/schedules.png") for start in dict.fromkeys(starts)),
        *(out(f"{folder}/thresholds.png") for folder in maps),
    ]


def names_as_json(_):
    return json.dumps({id: sample.name for id, sample in subjects().items()})


def subject_files(wildcards, input):
    """It takes `input` so that Snakemake does not track it: the files may move."""
    return sorted({str(path) for s in subjects().values() for path in s.inputs.files.values()})


def digest_of_subjects(_):
    return digest_of([contents().digests(Path(file)) for file in subject_files(None, None)])

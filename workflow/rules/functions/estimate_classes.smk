# The paths, inputs and params of ../estimate_classes.smk.

from entroseg.papers.zhao.fitted import fitted_thresholds


def fitted_scene(wildcards):
    edition = wildcards.image.partition("/")[0]
    return SCENES[f"{edition}/stages/{asks_for(wildcards, 'thresholds')}"]


def map_of_thresholds(wildcards):
    if not asks_for(wildcards, "thresholds"):
        return []
    scene = fitted_scene(wildcards)
    return out(f"{scene.edition}/{scene.group}/thresholds.csv")


def fitted_options(wildcards, input):
    if not input.thresholds:
        return []
    segmenter = asks_for(wildcards, "segmenter") or "hmrf-fcm"
    pair = fitted_thresholds(input.thresholds, fitted_scene(wildcards).name, segmenter)
    return [f"--{name.replace('_', '-')}={value}" for name, value in pair.items()]

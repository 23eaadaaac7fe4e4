# The paths, inputs and params of ../anneal.smk.


def training_labels(wildcards):
    """The zones that the path asks for, or else those of a user's image, or else the start."""
    if count := asks_for(wildcards, "zones"):
        zones = stage("zones", {"count": count, "seed": asks_for(wildcards, "seed") or 0})
        return out(f"{wildcards.labels}/{zones}/labels.tif")
    scene = scene_of(wildcards.labels)
    if scene.startswith("experiments/") and subjects()[Path(scene).name].inputs.zones:
        return out(f"{scene}/zones.tif")
    return out(f"{wildcards.labels}/labels.tif")


def labels_for_zones(wildcards):
    """A scene's truth labels its zones, as an operator did in the paper."""
    scene = scene_of(wildcards.labels)
    return out(f"{scene}/truth.tif" if scene in WITH_TRUTH else f"{wildcards.labels}/labels.tif")

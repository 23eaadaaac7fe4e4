# The paths, inputs and params of ../zhao.smk.

ZHAO_TABLE = HOME / "data/published/zhao_table1.csv"
TIMINGS = HOME / "data/timings/entropy_kl.csv"
LANDSCAPES = ["optical", "radar"]
THRESHOLD_FREE = stage("classes", {"rule": "description", "seed": PAPERS.seed})


def published_rule(fitted_to, segmenter="hmrf-fcm", **more):
    options = {"rule": "entropy-kl", "segmenter": segmenter, "thresholds": Path(fitted_to).name}
    options |= PAPERS.entropy_kl.weights if segmenter == "hmrf-fcm" else {}
    options |= PAPERS.entropy_kl.model_dump(include={"initial_classes", "max_classes"})
    return stage("classes", options | more | {"seed": PAPERS.seed})


def of_mosaic(*folders):
    return [out(f"{{edition}}/stages/mosaic/{folder}/labels.tif") for folder in folders]


MOSAIC_PHASES = of_mosaic(
    published_rule("mosaic", until="initial"),
    published_rule("mosaic", until="split"),
    published_rule("mosaic"),
)
MOSAIC_OTHERS = of_mosaic(published_rule("mosaic", "c-means"), THRESHOLD_FREE)


def mosaic_files(wildcards):
    return scene_files(wildcards.edition, "mosaic")


def landscape_files(edition, group):
    scenes = scene_folders(edition, group)
    return {
        "scenes": scene_files(edition, group),
        "fitted": [out(f"{scene}/{published_rule(scene)}/labels.tif") for scene in scenes],
        "free": [out(f"{scene}/{THRESHOLD_FREE}/labels.tif") for scene in scenes],
    }


def counts_beside(labels):
    return [path.removesuffix("labels.tif") + "count.csv" for path in labels]


def landscape_counts(wildcards):
    files = landscape_files(**wildcards)
    return counts_beside(files["fitted"] + files["free"])


def zhao_stage_files(edition):
    return [
        *expand(MOSAIC_PHASES + MOSAIC_OTHERS, edition=edition),
        *(f for g in LANDSCAPES for files in landscape_files(edition, g).values() for f in files),
    ]

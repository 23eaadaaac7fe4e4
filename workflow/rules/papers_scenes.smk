# The images of the experiments.

import os

from entroseg.papers.catalogue import files_of, read_downloads, read_entries

DOWNLOADS = HOME / "data/downloads.csv"


def catalogue_of(group):
    return HOME / "data/scenes" / f"{group}.yaml"


def downloads_for(wildcards):
    entries = read_entries(catalogue_of(wildcards.group), wildcards.edition)
    return [out(f"downloads/{file}") for file in files_of(entries)]


def listed(wildcards):
    return read_downloads(DOWNLOADS)[wildcards.file]


rule fetch_image:
    input:
        step(
            "papers.fetch:fetch_image",
            settings={"name": lambda w: w.file, "sha256": lambda w: listed(w).sha256},
            untracked={
                "address": lambda w: listed(w).address,
                "folder": os.environ.get("ENTROSEG_DATA"),
            },
        ),
    output:
        image=out("downloads/{file}"),
    log:
        out("logs/fetch_image/{file}.log"),
    localrule: True
    params:
        call=CALL,
    shell:
        RUN_STEP


rule make_scenes:
    input:
        step(
            "papers.scenes:make_scenes",
            made={"downloads": downloads_for},
            raw={"catalogue": lambda w: catalogue_of(w.group)},
            settings={"edition": lambda w: w.edition, "seed": PAPERS.seed},
        ),
    output:
        scenes=out("{edition}/{group}/scenes.npz"),
    log:
        out("logs/make_scenes/{edition}-{group}.log"),
    params:
        call=CALL,
    shell:
        RUN_STEP

# The images that the papers' chains start from: EDITION/stages/SCENE/image.tif

import re

from entroseg.papers.catalogue import read_downloads, read_catalogue

DOWNLOADS = HOME / "data/downloads.csv"
SCENES = read_catalogue(HOME / "data/scenes") if CONFIG.is_of_the_papers else {}
SIMULATED = [folder for folder, scene in SCENES.items() if not scene.entry.picture]
TEXT = "shipped/stages/text"


def one_of(folders):
    return "|".join(map(re.escape, folders)) or "(?!)"


def scene_folders(edition, group):
    return [path for path, s in SCENES.items() if (s.edition, s.group) == (edition, group)]


def scene_files(edition, *groups):
    return [
        out(f"{folder}/{name}")
        for group in groups
        for folder in scene_folders(edition, group)
        for name in ["scene.csv", "image.tif", *["truth.tif"] * (folder in SIMULATED)]
    ]


def scene_downloads(wildcards):
    return [out(f"downloads/{file}") for file in SCENES[wildcards.scene].entry.files]


def scene_entry(wildcards):
    return SCENES[wildcards.scene].entry.model_dump_json(exclude={"caption"}, exclude_none=True)


def listed(wildcards):
    return read_downloads(DOWNLOADS)[wildcards.file]


rule fetch_image:
    output:
        image=out("downloads/{file}"),
    log:
        out("logs/fetch_image/{file}.log"),
    localrule: True
    params:
        address=lambda wildcards: listed(wildcards).address,
        sha256=lambda wildcards: listed(wildcards).sha256,
    shell:
        "entroseg --log {log:q} job papers.fetch.fetch_image --name {wildcards.file:q}"
        ' --address {params.address:q} --sha256 {params.sha256} --folder "${{ENTROSEG_DATA:-}}"'
        " --image {output.image:q}"


rule print_text:
    input:
        records=RECORDS,
    output:
        image=out(f"{TEXT}/image.tif"),
    log:
        out("logs/print_text.log"),
    resources:
        **SHORT_JOB,
    params:
        look=[f"--{k}={getattr(CONFIG.papers.text, k)}" for k in ("height", "blur", "ink", "paper")],
        code=code("papers.scenes"),
    shell:
        "entroseg --log {log:q} job papers.scenes.print_text {params.look} --image {output.image:q}"


rule cut_scene:
    input:
        downloads=scene_downloads,
        records=RECORDS,
    output:
        image=out("{scene}/image.tif"),
        table=out("{scene}/scene.csv"),
    log:
        out("logs/cut_scene/{scene}.log"),
    wildcard_constraints:
        scene=one_of(sorted(SCENES.keys() - SIMULATED)),
    resources:
        **SHORT_JOB,
    params:
        name=lambda wildcards: SCENES[wildcards.scene].name,
        entry=scene_entry,
        code=code("papers.scenes"),
    shell:
        "entroseg --log {log:q} job papers.scenes.cut_scene --name {params.name:q}"
        " --entry {params.entry:q} --downloads {input.downloads:q}"
        " --image {output.image:q} --table {output.table:q}"


rule simulate_scene:
    input:
        downloads=scene_downloads,
        records=RECORDS,
    output:
        image=out("{scene}/image.tif"),
        truth=out("{scene}/truth.tif"),
        table=out("{scene}/scene.csv"),
    log:
        out("logs/simulate_scene/{scene}.log"),
    wildcard_constraints:
        scene=one_of(SIMULATED),
    priority: 1
    resources:
        **SHORT_JOB,
    params:
        name=lambda wildcards: SCENES[wildcards.scene].name,
        entry=scene_entry,
        seed=lambda wildcards: CONFIG.papers.seed + SCENES[wildcards.scene].number,
        code=code("papers.scenes"),
    shell:
        "entroseg --log {log:q} job papers.scenes.simulate_scene --name {params.name:q}"
        " --entry {params.entry:q} --downloads {input.downloads:q} --seed {params.seed}"
        " --image {output.image:q} --truth {output.truth:q} --table {output.table:q}"

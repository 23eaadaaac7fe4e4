# The paths, inputs and params of ../scenes.smk.

import re

from entroseg.papers.catalogue import read_downloads, read_catalogue

DOWNLOADS = HOME / "data/downloads.csv"
SCENES = read_catalogue(HOME / "data/scenes") if CONFIG.is_of_the_papers else {}
WITH_TRUTH = [folder for folder, scene in SCENES.items() if scene.entry.has_truth]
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
        for name in ["scene.csv", "image.tif", *["truth.tif"] * (folder in WITH_TRUTH)]
    ]


def scene_downloads(wildcards):
    return [out(f"downloads/{file}") for file in SCENES[wildcards.scene].entry.files]


def scene_entry(wildcards):
    return SCENES[wildcards.scene].entry.model_dump_json(exclude={"caption"}, exclude_none=True)


def listed(wildcards):
    return read_downloads(DOWNLOADS)[wildcards.file]

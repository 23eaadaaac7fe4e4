# The paths, inputs and params of ../report.smk.

PUBLISHED = [MAITRE_TABLE, ZHAO_TABLE, TIMINGS]
CATALOGUES = sorted((HOME / "data/scenes").glob("*.yaml"))
TEMPLATES = templates_of("papers")
GATHERED = [
    *rules.tabulate_text.output,
    *rules.vary_text.output,
    *rules.tabulate_documents.output,
    *rules.draw_text.output,
    *expand(rules.tabulate_angiogram.output, group=ANGIOGRAMS, allow_missing=True),
    *expand(rules.score_angiogram.output, group=ANGIOGRAMS, allow_missing=True),
    *expand(rules.draw_angiogram.output, group=ANGIOGRAMS, allow_missing=True),
    *expand(rules.map_thresholds.output, group=["mosaic", *LANDSCAPES], allow_missing=True),
    *rules.tabulate_mosaic.output,
    *rules.vary_starts.output,
    *rules.probe_criteria.output,
    *rules.draw_mosaic.output,
    *expand(rules.tabulate_scenes.output, group=LANDSCAPES, allow_missing=True),
    *expand(rules.draw_scenes.output, group=LANDSCAPES, allow_missing=True),
]


def gathered(edition, suffix=""):
    return expand([str(path) for path in GATHERED if path.endswith(suffix)], edition=edition)


def report_inputs(edition, claims):
    return {
        "claims": claims,
        "remarks": out(f"{edition}/remarks.csv"),
        "tables": gathered(edition, ".csv"),
        "figures": gathered(edition, ".png"),
        "published": PUBLISHED,
        "catalogues": CATALOGUES,
        "downloads": DOWNLOADS,
        "templates": TEMPLATES,
    }


def inputs_of_edition(wildcards):
    """The lists in data/, the downloads, and each scene as it was cut or simulated."""
    scenes = {folder: s for folder, s in SCENES.items() if s.edition == wildcards.edition}
    downloads = sorted({file for scene in scenes.values() for file in scene.entry.files})
    images = [f"{folder}/image.tif" for folder in [TEXT, *scenes]]
    made = [*(f"downloads/{file}" for file in downloads), *images]
    return [*PUBLISHED, *CATALOGUES, DOWNLOADS, *map(out, made)]


def every_file(edition):
    stage_files = maitre_stage_files(edition) + zhao_stage_files(edition)
    return [*gathered(edition), *with_sources(stage_files), out(f"provenance/{edition}.json")]

# The paths, inputs and params of ../maitre.smk.

MAITRE_TABLE = HOME / "data/published/maitre_table1.csv"
ANGIOGRAMS = ["angiogram", "second_angiogram"]

NOISY_TEXT = below(TEXT, "noise", {"gaussian": PAPERS.text.noise, "seed": PAPERS.seed})
TEXT_LEVEL = stage("threshold", {"level": PAPERS.text.threshold})
OTSU = "threshold_level~otsu"
PAGE_LEVEL = f"{OTSU}_level-from~unfiltered"


def filtered(image, names=PAPERS.filters):
    return [f"{image}/filter_name~{name}" for name in names]


def entropies_for_table_1(image, threshold):
    """Two tables give all four cells, since the greys decide only the radiometric entropy."""
    return [
        out(f"{version}/{threshold}/entropy_{options}.csv")
        for version in [image, *filtered(image)]
        for options in ("coding~counts_greys~unfiltered", "coding~configuration")
    ]


def of_pages(pattern):
    return lambda w: [out(f"{page}/{pattern}") for page in scene_folders(w.edition, "documents")]


def entropies_of_pages(edition):
    pages = scene_folders(edition, "documents")
    return [path for page in pages for path in entropies_for_table_1(page, PAGE_LEVEL)]


def annealing(with_zones=True, **schedule):
    shared = PAPERS.annealing.model_dump(include={"beta", "sweeps", *["zones"] * with_zones})
    return below(OTSU, "anneal", schedule | shared | schedule | {"seed": PAPERS.seed})


SCHEDULES = [
    *(
        annealing(temperature=temperature, decay=decay)
        for temperature in PAPERS.annealing.temperatures
        for decay in PAPERS.annealing.decays
    ),
    annealing(solver="icm"),
    annealing(solver="relaxation"),
]
# With beta 0, each pixel takes its most likely class: the same classes, without context.
CONTROLS = [
    annealing(solver="icm", beta=0),
    annealing(with_zones=False, solver="icm", beta=0),
    annealing(with_zones=False, temperature=4, decay=0.9),
]
ZONES = below(OTSU, "zones", {"count": PAPERS.annealing.zones, "seed": PAPERS.seed})


def scored_files(edition, group):
    """The controls and the filters are needed only where there is a truth."""
    (scene,) = scene_folders(edition, group)
    scored = [scene] * (scene in WITH_TRUTH)
    return {
        "image": [out(f"{scene}/image.tif")],
        "start": [out(f"{scene}/{OTSU}/labels.tif")],
        "labels": [out(f"{scene}/{run}/labels.tif") for run in SCHEDULES + CONTROLS * len(scored)],
        "filtered": [out(f"{image}/image.tif") for s in scored for image in filtered(s)],
        "truth": [out(f"{s}/truth.tif") for s in scored],
    }


def of_angiogram(pattern):
    return lambda w: out(f"{scene_folders(w.edition, w.group)[0]}/{pattern}")


def of_schedules(name):
    return lambda wildcards: [of_angiogram(f"{folder}/{name}")(wildcards) for folder in SCHEDULES]


def maitre_stage_files(edition):
    return [
        *entropies_for_table_1(NOISY_TEXT, TEXT_LEVEL),
        *entropies_of_pages(edition),
        *(f for g in ANGIOGRAMS for files in scored_files(edition, g).values() for f in files),
        *(out(f"{scene_folders(edition, group)[0]}/{ZONES}/labels.tif") for group in ANGIOGRAMS),
    ]

# The images that the papers' chains start from: EDITION/stages/SCENE/image.tif


include: "functions/scenes.smk"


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
        scene=one_of(sorted(SCENES.keys() - WITH_TRUTH)),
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


rule make_scene:
    input:
        downloads=scene_downloads,
        records=RECORDS,
    output:
        image=out("{scene}/image.tif"),
        truth=out("{scene}/truth.tif"),
        table=out("{scene}/scene.csv"),
    log:
        out("logs/make_scene/{scene}.log"),
    wildcard_constraints:
        scene=one_of(WITH_TRUTH),
    priority: 1
    resources:
        **SHORT_JOB,
    params:
        name=lambda wildcards: SCENES[wildcards.scene].name,
        entry=scene_entry,
        seed=lambda wildcards: CONFIG.papers.seed + SCENES[wildcards.scene].number,
        code=code("papers.scenes"),
    shell:
        "entroseg --log {log:q} job papers.scenes.make_scene --name {params.name:q}"
        " --entry {params.entry:q} --downloads {input.downloads:q} --seed {params.seed}"
        " --image {output.image:q} --truth {output.truth:q} --table {output.table:q}"

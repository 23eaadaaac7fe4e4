# MRF annealing: LABELS/anneal_temperature~4_decay~0.9/labels.tif
# With zones~12, the classes are learnt on 12 squares each, and not on all of LABELS.
# A user's image that has `zones` learns them there.


include: "functions/anneal.smk"


rule anneal_labels:
    input:
        image=lambda wildcards: out(image_of(wildcards.labels)),
        start=out("{labels}/labels.tif"),
        zones=training_labels,
    output:
        labels=out("{labels}/anneal_{options}/labels.tif"),
        curves=out("{labels}/anneal_{options}/curves.csv"),
        table=out("{labels}/anneal_{options}/run.csv"),
    log:
        out("logs/anneal_labels/{labels}/{options}.log"),
    benchmark:
        out("logs/anneal_labels/{labels}/{options}.tsv")
    threads: 1
    resources:
        mem_mb=stage_mem_mb,
        runtime=stage_minutes,
        turn=1,
    params:
        options=spelt("zones"),
        code=code("steps.stages.anneal_labels"),
    shell:
        "entroseg --log {log:q} anneal {input.image:q} {input.start:q} -o {output.labels:q}"
        " {params.options} --zones {input.zones:q} --curves {output.curves:q}"
        " --table {output.table:q} --threads {threads}"


rule draw_zones:
    input:
        labels=labels_for_zones,
    output:
        zones=out("{labels}/zones_{options}/labels.tif"),
    log:
        out("logs/draw_zones/{labels}/{options}.log"),
    resources:
        **SHORT_JOB,
    params:
        options=spelt(),
        code=code("papers.maitre.zones"),
    shell:
        "entroseg --log {log:q} job papers.maitre.zones.draw_zones"
        " --labels {input.labels:q} {params.options} --zones {output.zones:q}"

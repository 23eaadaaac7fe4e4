# Class estimation: IMAGE/classes_rule~entropy-kl_split-threshold~30/labels.tif
# With thresholds~mosaic, the two thresholds are those fitted to that scene of the papers.


include: "functions/estimate_classes.smk"


rule estimate_classes:
    input:
        image=out("{image}/image.tif"),
        thresholds=map_of_thresholds,
    output:
        labels=out("{image}/classes_{options}/labels.tif"),
        table=out("{image}/classes_{options}/count.csv"),
    log:
        out("logs/estimate_classes/{image}/{options}.log"),
    benchmark:
        out("logs/estimate_classes/{image}/{options}.tsv")
    priority: -1
    threads: 1
    resources:
        mem_mb=stage_mem_mb,
        runtime=stage_minutes,
        turn=1,
    params:
        options=spelt("thresholds"),
        fitted=fitted_options,
        code=code("steps.stages.estimate_classes"),
    shell:
        "entroseg --log {log:q} classes {input.image:q} -o {output.labels:q} {params.options}"
        " {params.fitted} --table {output.table:q} --threads {threads}"

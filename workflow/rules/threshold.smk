# Thresholding: IMAGE/threshold_level~otsu/labels.tif
# With level-from~unfiltered, the level is found on the image before its filters.


rule threshold_image:
    input:
        image=out("{image}/image.tif"),
        level_from=lambda w: out(image_of(w.image, unfiltered=bool(asks_for(w, "level-from")))),
    output:
        labels=out("{image}/threshold_{options}/labels.tif"),
        table=out("{image}/threshold_{options}/level.csv"),
    log:
        out("logs/threshold_image/{image}/{options}.log"),
    benchmark:
        out("logs/threshold_image/{image}/{options}.tsv")
    threads: 1
    resources:
        mem_mb=stage_mem_mb,
        runtime=stage_minutes,
        turn=1,
    params:
        options=spelt("level-from"),
        code=code("steps.stages.threshold_image"),
    shell:
        "entroseg --log {log:q} threshold {input.image:q} -o {output.labels:q} {params.options}"
        " --level-from {input.level_from:q} --table {output.table:q} --threads {threads}"

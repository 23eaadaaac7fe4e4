# Filtering: IMAGE/filter_name~median5/image.tif


rule filter_image:
    input:
        image=out("{image}/image.tif"),
    output:
        image=out("{image}/filter_{options}/image.tif"),
    log:
        out("logs/filter_image/{image}/{options}.log"),
    benchmark:
        out("logs/filter_image/{image}/{options}.tsv")
    threads: 1
    resources:
        mem_mb=stage_mem_mb,
        runtime=stage_minutes,
        turn=1,
    params:
        options=spelt(),
        code=code("steps.stages.filter_image"),
    shell:
        "entroseg --log {log:q} filter {input.image:q} -o {output.image:q} {params.options}"
        " --threads {threads}"

# Noise synthesis: IMAGE/noise_gaussian~35_seed~0/image.tif


rule add_noise:
    input:
        image=out("{image}/image.tif"),
    output:
        image=out("{image}/noise_{options}/image.tif"),
    log:
        out("logs/add_noise/{image}/{options}.log"),
    benchmark:
        out("logs/add_noise/{image}/{options}.tsv")
    threads: 1
    resources:
        mem_mb=stage_mem_mb,
        runtime=stage_minutes,
        turn=1,
    params:
        options=spelt(),
        code=code("steps.stages.add_noise"),
    shell:
        "entroseg --log {log:q} noise {input.image:q} -o {output.image:q} {params.options}"
        " --threads {threads}"

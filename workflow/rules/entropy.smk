# Entropy measurement: LABELS/entropy_coding~counts.csv
# With greys~unfiltered, the grey levels are those of the image before its filters.


rule measure_entropy:
    input:
        image=lambda w: out(image_of(w.labels, unfiltered=bool(asks_for(w, "greys")))),
        labels=out("{labels}/labels.tif"),
    output:
        table=out("{labels}/entropy_{options}.csv"),
    log:
        out("logs/measure_entropy/{labels}/{options}.log"),
    benchmark:
        out("logs/measure_entropy/{labels}/{options}.tsv")
    threads: 1
    resources:
        mem_mb=stage_mem_mb,
        runtime=stage_minutes,
        turn=1,
    params:
        options=spelt("greys"),
        code=code("steps.measure_entropy"),
    shell:
        "entroseg --log {log:q} entropy {input.image:q} {input.labels:q} -o {output.table:q}"
        " {params.options} --threads {threads}"

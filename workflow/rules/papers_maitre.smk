# Maitre, Bloch and Sigelle (1994): filters and annealing schedules, compared by entropy.

MAITRE_TABLE = HOME / "data/published/maitre_table1.csv"


rule filter_text:
    input:
        step(
            "papers.maitre.filter_tables:filter_text",
            raw={"published": MAITRE_TABLE},
            settings={"options": PAPERS.text, "seed": PAPERS.seed},
        ),
    output:
        arrays=out("{edition}/text/labels.npz"),
        table=out("{edition}/text/table1.csv"),
        spread=out("{edition}/text/spread.csv"),
        distances=out("{edition}/text/distances.csv"),
        patterns=out("{edition}/text/patterns.csv"),
    log:
        out("logs/filter_text/{edition}.log"),
    params:
        call=CALL,
    shell:
        RUN_STEP


rule filter_documents:
    input:
        step(
            "papers.maitre.filter_tables:filter_documents",
            made={"scenes": out("{edition}/documents/scenes.npz")},
        ),
    output:
        arrays=out("{edition}/documents/labels.npz"),
        table=out("{edition}/documents/filters.csv"),
    log:
        out("logs/filter_documents/{edition}.log"),
    params:
        call=CALL,
    shell:
        RUN_STEP


rule draw_text:
    input:
        step(
            "papers.maitre.figures:draw_text",
            made={
                "text": out("{edition}/text/labels.npz"),
                "spread": out("{edition}/text/spread.csv"),
                "documents": pictures_of("documents"),
            },
            raw={"published": MAITRE_TABLE},
        ),
    output:
        figure1=figure_files("text/figure1"),
        figure2=figure_files("text/figure2"),
        figure3=figure_files("text/figure3"),
        other_filters=figure_files("text/other_filters"),
        table1_spread=figure_files("text/spread"),
        pages=figure_files("documents/pages"),
    log:
        out("logs/draw_text/{edition}.log"),
    params:
        call=CALL,
    shell:
        RUN_STEP


rule classify_angiogram:
    input:
        step(
            "papers.maitre.schedule_tables:classify_angiogram",
            made={"scenes": out("{edition}/{group}/scenes.npz")},
            settings={"options": PAPERS.annealing, "seed": PAPERS.seed},
        ),
    output:
        arrays=out("{edition}/{group}/labels.npz"),
        curves=out("{edition}/{group}/curves.csv"),
        runs=out("{edition}/{group}/runs.csv"),
        accuracy=out("{edition}/{group}/accuracy.csv"),
    log:
        out("logs/classify_angiogram/{edition}-{group}.log"),
    wildcard_constraints:
        group="angiogram|second_angiogram",
    params:
        call=CALL,
    shell:
        RUN_STEP


rule draw_angiogram:
    input:
        step(
            "papers.maitre.figures:draw_angiogram",
            made={
                "arrays": pictures_of("{group}"),
                "curves": out("{edition}/{group}/curves.csv"),
            },
        ),
    output:
        figure4=figure_files("{group}/figure4"),
        figure5=figure_files("{group}/figure5"),
        figure6=figure_files("{group}/figure6"),
        figure7=figure_files("{group}/figure7"),
        figure8=figure_files("{group}/figure8"),
    log:
        out("logs/draw_angiogram/{edition}-{group}.log"),
    wildcard_constraints:
        group="angiogram|second_angiogram",
    params:
        call=CALL,
    shell:
        RUN_STEP

# Zhao, Li, Zhao and Wang (2016): the number of classes, by entropy splits and KL merges.

from entroseg.papers.zhao.names import C_MEANS, HMRF_FCM

ENTROPY_KL = {"options": PAPERS.entropy_kl, "seed": PAPERS.seed}
MOSAIC = {
    "scenes": out("{edition}/mosaic/scenes.npz"),
    "thresholds": out("{edition}/mosaic/thresholds.csv"),
}


def segmenters_for(wildcards):
    return [HMRF_FCM, C_MEANS] if wildcards.group == "mosaic" else [HMRF_FCM]


rule map_thresholds:
    input:
        step(
            "papers.zhao.published_rule:map_thresholds",
            made={"scenes": out("{edition}/{group}/scenes.npz")},
            settings=ENTROPY_KL | {"segmenters": segmenters_for},
        ),
    output:
        table=out("{edition}/{group}/thresholds.csv"),
    log:
        out("logs/map_thresholds/{edition}-{group}.log"),
    params:
        call=CALL,
    shell:
        RUN_STEP


rule segment_mosaic:
    input:
        step(
            "papers.zhao.tables:segment_mosaic",
            made=MOSAIC,
            settings=ENTROPY_KL,
        ),
    output:
        arrays=out("{edition}/mosaic/labels.npz"),
        table=out("{edition}/mosaic/table1.csv"),
        results=out("{edition}/mosaic/results.csv"),
    log:
        out("logs/segment_mosaic/{edition}.log"),
    params:
        call=CALL,
    shell:
        RUN_STEP


rule vary_starts:
    input:
        step(
            "papers.zhao.tables:vary_starts",
            made=MOSAIC,
            settings=ENTROPY_KL | {"starts": PAPERS.starts},
        ),
    output:
        table=out("{edition}/mosaic/starts.csv"),
    log:
        out("logs/vary_starts/{edition}.log"),
    priority: 1  # The longest job.
    params:
        call=CALL,
    shell:
        RUN_STEP


rule probe_criteria:
    input:
        step(
            "papers.zhao.published_rule:probe_criteria",
            made={"scenes": [MOSAIC["scenes"], out("{edition}/radar/scenes.npz")]},
            settings={"options": PAPERS.entropy_kl},
        ),
    output:
        entropies=out("{edition}/mosaic/class_entropies.csv"),
        pairs=out("{edition}/mosaic/class_pairs.csv"),
    log:
        out("logs/probe_criteria/{edition}.log"),
    params:
        call=CALL,
    shell:
        RUN_STEP


rule draw_mosaic:
    input:
        step(
            "papers.zhao.figures:draw_mosaic",
            made={
                "arrays": pictures_of("mosaic"),
                "results": out("{edition}/mosaic/results.csv"),
                "thresholds": MOSAIC["thresholds"],
                "starts": out("{edition}/mosaic/starts.csv"),
                "entropies": out("{edition}/mosaic/class_entropies.csv"),
                "pairs": out("{edition}/mosaic/class_pairs.csv"),
            },
        ),
    output:
        figure1=figure_files("mosaic/figure1"),
        rules_figure=figure_files("mosaic/rules"),
        thresholds_figure=figure_files("mosaic/thresholds"),
        starts_figure=figure_files("mosaic/starts"),
        criteria_figure=figure_files("mosaic/criteria"),
    log:
        out("logs/draw_mosaic/{edition}.log"),
    params:
        call=CALL,
    shell:
        RUN_STEP


rule segment_scenes:
    input:
        step(
            "papers.zhao.tables:segment_scenes",
            made={
                "scenes": out("{edition}/{group}/scenes.npz"),
                "thresholds": out("{edition}/{group}/thresholds.csv"),
                "mosaic_thresholds": MOSAIC["thresholds"],
            },
            settings=ENTROPY_KL,
        ),
    output:
        arrays=out("{edition}/{group}/labels.npz"),
        results=out("{edition}/{group}/results.csv"),
    log:
        out("logs/segment_scenes/{edition}-{group}.log"),
    wildcard_constraints:
        group="optical|radar",
    params:
        call=CALL,
    shell:
        RUN_STEP


rule draw_scenes:
    input:
        step(
            "papers.zhao.figures:draw_scenes",
            made={
                "arrays": pictures_of("{group}"),
                "results": out("{edition}/{group}/results.csv"),
                "thresholds": out("{edition}/{group}/thresholds.csv"),
            },
        ),
    output:
        figure=figure_files("{group}/segmentations"),
        thresholds_figure=figure_files("{group}/thresholds"),
    log:
        out("logs/draw_scenes/{edition}-{group}.log"),
    wildcard_constraints:
        group="optical|radar",
    params:
        call=CALL,
    shell:
        RUN_STEP

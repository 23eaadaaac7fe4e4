"""The six stages on a user's images."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

from entroseg import spatial_entropy
from entroseg.pipeline.home import HOME, SNAKEFILE
from entroseg.pipeline.stages import flags, image_of, read_options, stage

CONFIG = """
output: out
experiments:
  images: [sheet.csv]
  noises: [{gaussian: 40}]
  filters: [none]
  schedules: [none, ICM]
  rules: []
"""
NOISY = "experiments/stages/scored/noise_gaussian~40_seed~0"


@pytest.mark.slow
def test_methods_are_compared_on_a_users_images(project):
    def run(*arguments, config=CONFIG):
        (project.root / "mine.yaml").write_text(config)
        return project.call(project.command("run", "--config", "mine.yaml", *arguments))

    truth = project.image("a.png", means=(80, 170))
    Image.fromarray(truth).save(project.root / "truth.png")
    sheet = "name,image,truth\nscored,images/a.png,truth.png\nno truth,images/a.png,\n"
    (project.root / "sheet.csv").write_text(sheet)
    run()
    table = pd.read_csv(project.out / "experiments/comparison.csv", index_col=["image", "schedule"])
    assert table["accuracy"].isna().tolist() == [False, False, True, True]
    noisy = tifffile.imread(project.out / NOISY / "image.tif")
    for _, row in table.loc["scored"].iterrows():
        labels = tifffile.imread(project.out / "experiments" / row["labels"])
        classes = spatial_entropy(noisy, labels)
        assert row["joint"] == pytest.approx(np.average(classes.joint, weights=classes.pixels))
        assert row["accuracy"] == pytest.approx(np.mean(labels == truth + 1))
    assert table["spatial"].idxmin()[1] == table["accuracy"].idxmax()[1] == "icm"
    assert (project.out / "experiments/comparison.png").stat().st_size

    def jobs(config=CONFIG):
        return set(re.findall(r"^(?:local)?rule (\w+):", run("--", "-n", config=config), re.M))

    assert jobs() == set()
    ends = {"compare_methods", "report_experiments", "record_experiments", "all"}
    assert jobs(CONFIG.replace("rules: []", "rules: [2]")) == {
        "estimate_classes",
        "measure_entropy",
        *ends,
    }
    Image.fromarray(1 - truth).save(project.root / "truth.png")
    assert jobs() == {"import_truth", *ends}

    # A path that no config names is built, and the command that is shown gives the same file.
    wanted = f"{NOISY}/filter_name~open_close/image.tif"
    (shown,) = re.findall(r"entroseg --log \S+ (filter .*)", run("--", wanted, "-p"))
    words = [w.replace(wanted, "../again.tif") for w in shlex.split(shown)]
    project.root = project.out
    project.call(project.command(*words))
    assert (project.out / "../again.tif").read_bytes() == (project.out / wanted).read_bytes()


@pytest.mark.slow
def test_the_report_shows_a_run_that_learns_from_zones_and_stops_by_entropy(project, phone):
    truth = project.image("a.png", means=(60, 120, 180))
    Image.fromarray(truth).save(project.root / "truth.png")
    Image.fromarray((3 - truth) * (np.arange(64)[:, None] < 6)).save(project.root / "zones.png")
    name = "<i>a</i>"
    sheet = f"name,image,truth,zones\n{name},images/a.png,truth.png,zones.png\n"
    (project.root / "sheet.csv").write_text(sheet)
    (project.root / "mine.yaml").write_text(
        "experiments: {images: sheet.csv, filters: none, rules: entropy-kl,"
        " schedules: [none, {stop: entropy}]}"
    )
    said = project.call(project.command("run", "--config", "mine.yaml", "-o", "out"))
    assert f"Experiments: {name}" in said and "experiments/report.html" in said
    folder = project.out / "experiments"
    plain, annealed, by_rule = pd.read_csv(folder / "comparison.csv").to_dict("records")
    assert (plain["classes"], annealed["classes"], by_rule["classes"]) == (2, 3, 3)
    assert np.mean(tifffile.imread(folder / annealed["labels"]) == 3 - truth) > 0.99
    assert annealed["from_zones"] and annealed["sweeps"] == annealed["settled_at"] < 78
    assert plain["rank"] == 1 and min(annealed["rank"], by_rule["rank"]) == 1
    assert plain["joint"] > annealed["joint"]
    cells = pd.read_csv((folder / by_rule["labels"]).with_name("thresholds.csv"))
    assert cells.query("chosen")["classes"].tolist() == [3] and cells["classes"].nunique() > 2
    record = json.loads((project.out / "provenance/experiments.json").read_bytes())
    assert {Path(file).name for file in record["sha256"]} == {"a.png", "truth.png", "zones.png"}

    browser = phone(folder / "report.html")
    assert browser.find_element("css selector", "h2").text == name
    groups = browser.find_elements("css selector", ".ranked")
    assert [len(group.find_elements("css selector", "img")) for group in groups] == [1, 2]
    assert f"settled at sweep {annealed['settled_at']:.0f}" in groups[1].text
    assert len(browser.find_elements("css selector", ".schedules img, .thresholds img")) == 2
    assert browser.execute_script(
        "return [...document.images].slice(0, -1).every(i => i.naturalWidth)"
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [("schedules: [{temprature: 4}]", "--temperature"), ("filters: [median4]", "must be odd")],
)
def test_a_bad_choice_is_refused_before_any_job(project, line, cause):
    project.image("a.png")
    (project.root / "mine.yaml").write_text(f"experiments:\n  images: images\n  {line}")
    assert cause in project.call(project.command("run", "--config", "mine.yaml"), status=1)
    assert not (project.root / "results/experiments").exists()


def test_a_folders_name_gives_back_its_options():
    name = stage("filter", {"name": "open_close", "tile_size": 64, "level": -1.5e-7})
    spelling = name.partition("_")[2]
    assert read_options(spelling) == {"name": "open_close", "tile-size": "64", "level": "-1.5e-07"}
    assert flags(spelling, ["level"]) == ["--name=open_close", "--tile-size=64"]
    labels = f"{NOISY}/{name}/threshold_level~9/anneal_solver~icm"
    assert image_of(labels) == f"{NOISY}/{name}/image.tif"
    assert image_of(labels, unfiltered=True) == f"{NOISY}/image.tif"


def test_the_manuals_rule_graph_is_the_workflows(project):
    def edges(graph):
        names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
        return {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}

    drawn = edges(project.snakemake("results/report.html", "--snakefile", SNAKEFILE, "--rulegraph"))
    picture = (HOME / "docs/images/rules.svg").read_text()
    shown = set(re.findall(r"<title>(\w+)&#45;&gt;(\w+)</title>", picture))
    while implied := {(a, d) for a, b in shown for c, d in shown if b == c} - shown:
        shown |= implied
    assert set(re.findall(r"<title>(\w+)&#45;&gt;(\w+)</title>", picture)) <= drawn <= shown
    assert {
        ("add_noise", "filter_image"),
        ("filter_image", "threshold_image"),
        ("threshold_image", "measure_entropy"),
        ("measure_entropy", "tabulate_text"),
        ("anneal_labels", "draw_angiogram"),
        ("estimate_classes", "tabulate_mosaic"),
    } <= drawn

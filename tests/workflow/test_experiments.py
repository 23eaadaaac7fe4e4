"""The six stages on a user's images."""

import re
import shlex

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
    ends = {"measure_entropy", "compare_methods", "all"}
    assert jobs(CONFIG.replace("rules: []", "rules: [2]")) == {"estimate_classes", *ends}
    Image.fromarray(1 - truth).save(project.root / "truth.png")
    assert jobs() == {"import_truth", "compare_methods", "all"}

    # A path that no config names is built, and the command that is shown gives the same file.
    wanted = f"{NOISY}/filter_name~open_close/image.tif"
    (shown,) = re.findall(r"entroseg --log \S+ (filter .*)", run("--", wanted, "-p"))
    words = [w.replace(wanted, "../again.tif") for w in shlex.split(shown)]
    project.root = project.out
    project.call(project.command(*words))
    assert (project.out / "../again.tif").read_bytes() == (project.out / wanted).read_bytes()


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

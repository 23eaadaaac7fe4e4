"""The whole reproduction, run once on a small config."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pytest
import yaml
from scipy.stats import norm

from entroseg.papers.claims import judge_claims
from entroseg.papers.files import read_pixels
from entroseg.papers.verdict import VERDICTS, Claim, exceeds
from entroseg.pipeline.config import merged
from entroseg.pipeline.home import HOME
from entroseg.pipeline.papers_config import FILTERS_OF_TABLE_1
from entroseg.published.filter_study import compare_filters

SMALL = Path(__file__).with_name("small.yaml")


def run(module_and_arguments, **environment):
    command = [sys.executable, "-m", *module_and_arguments]
    done = subprocess.run(command, env=os.environ | environment, text=True, capture_output=True)
    return done.returncode, done.stdout + done.stderr


def stamps(folder):
    files = [folder / "claims.csv", folder / "report.html", *folder.glob("shipped/**/*.*")]
    return {path: path.stat().st_mtime_ns for path in files}


def verdict_of(claims, words):
    (verdict,) = claims[claims["claim"].str.contains(words, regex=False)]["verdict"]
    return verdict


@pytest.mark.slow
def test_the_reproduction(tmp_path, phone):
    """One test, so that parallel workers do not each pay for the run."""
    out = tmp_path / "out"
    reproduce = ["entroseg", "reproduce", "-o", out, "--config", SMALL]
    status, said = run(reproduce)
    assert status == 0, said
    check_the_progress_and_the_tally(out, said)
    check_the_provenance(out)
    check_the_headline_results(out)
    check_the_report(out)
    check_that_verdicts_follow_the_tables(out, tmp_path)
    check_that_the_chain_gives_table_1(out)
    before = stamps(out)
    assert run(reproduce)[0] == 0
    assert stamps(out) == before
    check_snakemakes_report(reproduce, tmp_path)
    check_that_an_addition_runs_only_what_it_needs(out, tmp_path)
    check_each_claims_links(phone(out / "report.html"), pd.read_csv(out / "claims.csv"))


def check_the_progress_and_the_tally(out, said):
    lines = said.splitlines()
    assert len(lines) < 100
    assert re.search(r"\d+/\d+ jobs  Maître 1994: annealing", said) and "Zhao 2016: radar" in said
    counts = Counter(pd.read_csv(out / "claims.csv").query("paper == 'Zhao 2016'")["verdict"])
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    assert f"Zhao 2016: {tally}\nOpen {out / 'report.html'}" in said


def check_the_provenance(out):
    record = json.loads((out / "provenance/shipped.json").read_bytes())
    assert record["versions"]["pandas"] == pd.__version__
    for top, name in ((HOME, "data/scenes/radar.yaml"), (out, "shipped/stages/retina/image.tif")):
        assert record["sha256"][name] == sha256((top / name).read_bytes()).hexdigest()


def check_snakemakes_report(reproduce, scratch):
    status, said = run([*reproduce, "--", "--report", scratch / "snakemake.html"])
    assert status == 0, said
    page = (scratch / "snakemake.html").read_text("utf-8")
    assert "confusion matrix" in page and "Zhao 2016: radar scenes" in page


def check_each_claims_links(browser, claims):
    cards = browser.find_elements("css selector", "#maitre-claims li, #zhao-claims li")
    follow = """
        const card = arguments[0], verdict = card.querySelector(".verdict");
        return [verdict.textContent.trim(), verdict.getBoundingClientRect().right,
          [...card.querySelectorAll(".evidence a")].map(link => {
            link.click();
            const figure = document.querySelector("figure:target");
            return [figure.id, figure.getBoundingClientRect().top,
              figure.querySelectorAll("img, tbody tr").length,
              figure.querySelectorAll(`figcaption a[href="#${card.id}"]`).length];
          })];
    """
    for card, claim in zip(cards, claims.itertuples(), strict=True):
        verdict, right, targets = browser.execute_script(follow, card)
        assert verdict == claim.verdict and right < 390
        assert [target[0] for target in targets] == claim.evidence.replace("/", "-").split()
        assert all(0 < top < 400 and content and back for _, top, content, back in targets)
    captions = [each.text for each in browser.find_elements("css selector", "figcaption")]
    assert len(set(captions)) == len(captions)
    browser.find_element("css selector", "#angiogram-figure7 img").click()
    assert browser.find_element("css selector", "#viewer img").size["width"] > 900
    browser.find_element("css selector", "#viewer button").click()
    assert not browser.find_element("id", "viewer").is_displayed()
    assert browser.get_log("browser") == []


def check_the_headline_results(out):
    assert pd.read_csv(out / "shipped/text/distances.csv")["rms"][0] < 0.25
    mosaic = pd.read_csv(out / "shipped/mosaic/results.csv", index_col="rule")
    assert mosaic.loc["HMRF-FCM", ["initial", "classes"]].tolist() == [2, 3]
    assert mosaic.loc["HMRF-FCM", "accuracy"] >= 0.995
    radar = pd.read_csv(out / "shipped/radar/results.csv").groupby("rule")["right"].sum()
    assert radar["threshold-free"] >= 3
    table = pd.read_csv(out / "shipped/mosaic/table1.csv", index_col="class")
    assert table.loc["total", ["I", "II", "III"]].tolist() == [8808, 3276, 4300]

    claims = pd.read_csv(out / "claims.csv")
    assert list(claims) == ["paper", "claim", "published", "measured", "verdict", "evidence"]
    assert set(claims["verdict"]) == set(VERDICTS)
    measured = " ".join(claims["measured"])
    assert not re.search(r"\bnan\b|[{}]", measured)
    misprints = pd.read_csv(out / "shipped/remarks.csv").query("kind == 'misprint'")["measured"]
    assert re.findall(r"should read ([\d.]+)", " ".join(misprints)) == ["1.16", "0.97", "97.5"]
    assert "should read" not in measured
    check_the_control_without_context(out)


def check_the_control_without_context(out):
    """At beta 0, each pixel takes the more likely of the zones' two normal densities."""
    scene = out / "shipped/stages/synthetic-angiogram"
    image, truth = read_pixels(scene / "image.tif"), read_pixels(scene / "truth.tif")
    zones = read_pixels(next(scene.glob("threshold_*/zones_*/labels.tif")))
    background, vessels = (norm(*norm.fit(image[zones == k])).logpdf(image) for k in (1, 2))
    found, wanted = vessels > background, truth == 2
    table = pd.read_csv(out / "shipped/angiogram/accuracy.csv", index_col=["kind", "classes"])
    control = table["vessel_iou"].sort_index()["beta 0", "zones"].item()
    assert control == pytest.approx((found & wanted).sum() / (found | wanted).sum(), abs=0.01)


def check_the_report(out):
    page = (out / "report.html").read_text("utf-8")
    pictures = list(out.glob("shipped/*/*.png"))
    assert page.count('src="data:image/png') == len(pictures) > 20
    assert all(path.with_suffix(".pdf").exists() for path in pictures)
    assert set(re.findall(r'(?:src|href)="(data:|#|[^"]*)', page)) == {"data:", "#"}
    for anchor in re.findall(r'href="#([^"]*)', page):
        assert f'id="{anchor}"' in page
    assert "Nagao &lt; median" in page


def check_that_verdicts_follow_the_tables(out, scratch):
    """Turn one table against the paper, and its verdict turns."""
    turns = {
        "The mosaic's total accuracy": ("mosaic/results", lambda t: t.assign(accuracy=0.97)),
        "depend on the initial": ("mosaic/starts", lambda t: t.assign(right=False)),
        "corrects the grey levels": (
            "text/spread",
            lambda t: t.assign(difference=-t["difference"]),
        ),
        "Context improves": (
            "angiogram/accuracy",
            lambda t: t.assign(vessel_iou=0.5),
        ),
    }
    tables = set(out.glob("shipped/*/*.csv"))
    for name, turn in turns.values():
        original, turned = out / f"shipped/{name}.csv", scratch / f"{name}.csv"
        turned.parent.mkdir(exist_ok=True)
        turn(pd.read_csv(original)).to_csv(turned, index=False)
        tables ^= {original, turned}
    files = {name: scratch / f"{name}.csv" for name in ("claims", "remarks")}
    judge_claims(tables=list(tables), published=list(HOME.glob("data/*/*.csv")), **files)
    for words in turns:
        assert verdict_of(pd.read_csv(out / "claims.csv"), words) == "reproduced"
        assert verdict_of(pd.read_csv(scratch / "claims.csv"), words) != "reproduced"


def check_that_the_chain_gives_table_1(out):
    noisy = read_pixels(out / "shipped/stages/text/noise_gaussian~35_seed~0/image.tif")
    in_memory = compare_filters(noisy, 147).table
    for name in ("table1", "spread"):
        table = pd.read_csv(out / f"shipped/text/{name}.csv")[in_memory.columns]
        pd.testing.assert_frame_equal(table.head(len(in_memory)), in_memory)


def check_that_an_addition_runs_only_what_it_needs(out, scratch):
    def jobs(**changes):
        papers = merged(yaml.safe_load(SMALL.read_text())["papers"], changes)
        (scratch / "more.yaml").write_text(yaml.safe_dump({"papers": papers}))
        command = ["entroseg", "reproduce", "-o", out, "--config", scratch / "more.yaml"]
        status, said = run([*command, "--", "--dry-run"])
        assert status == 0, said
        return Counter(re.findall(r"^(?:local)?rule (\w+):", said, re.M))

    ends = {"judge_claims": 1, "write_report": 1, "record_papers": 1, "all": 1}
    assert jobs(annealing={"temperatures": [4, 8, 20]}) == ends | {
        "anneal_labels": 4,
        "tabulate_angiogram": 2,
        "score_angiogram": 2,
        "draw_angiogram": 2,
    }
    assert jobs(filters=[*FILTERS_OF_TABLE_1, "median7"]) == ends | {
        "filter_image": 5,
        "threshold_image": 3,
        "measure_entropy": 6,
        "tabulate_text": 1,
        "tabulate_documents": 1,
        "score_angiogram": 2,
    }
    shutil.rmtree(out / ".snakemake")
    assert jobs(text={"ink": 80})["print_text"] == 1


@pytest.mark.slow
def test_a_missing_real_image_is_named_and_leaves_no_result(tmp_path):
    out = tmp_path / "out"
    # One download, or the experiments that need none would go on for a while.
    status, said = run(
        [
            "snakemake",
            out / "downloads/sar/s1_coast.tif",
            "--snakefile",
            HOME / "Snakefile",
            "--cores",
            "1",
            "--directory",
            tmp_path,
            "--config",
            f"output={out}",
        ],
        ENTROSEG_DATA=str(tmp_path),
    )
    assert status != 0
    assert f"{tmp_path}/sar/s1_coast.tif is missing" in said
    assert "Traceback" not in said
    assert [path for path in out.glob("downloads/**/*") if path.is_file()] == []


@pytest.mark.parametrize(
    "held, verdict",
    [(10, "reproduced"), (9, "reproduced"), (8, "partly"), (5, "partly"), (4, "not reproduced")],
)
def test_a_verdict_rests_on_the_share_of_checks_that_hold(held, verdict):
    claim = Claim("", "", "in {held} cases", [case < held for case in range(10)])
    assert (claim.verdict, claim.finding) == (verdict, f"in {held} of 10 cases")


def test_a_claim_without_checks_is_not_tested():
    assert Claim("", "", "").verdict == "not tested"


def test_a_tie_is_no_difference():
    assert exceeds(0.86, 0.83)
    assert not exceeds(0.831, 0.829) and not exceeds(0.71, 0.69) and not exceeds(0.5, 0.9)

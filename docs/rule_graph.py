"""Draw docs/images/rules.svg from the workflow. It needs Graphviz's `dot`."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from entroseg.pipeline.home import SNAKEFILE

STAGES = ("add_noise", "filter_image", "threshold_image", "measure_entropy")
STAGES += ("anneal_labels", "estimate_classes")

with tempfile.TemporaryDirectory() as scratch:
    snakemake = [sys.executable, "-m", "snakemake", "results/report.html", "--rulegraph"]
    graph = subprocess.check_output([*snakemake, "-s", SNAKEFILE], cwd=scratch, text=True)

names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
edges = sorted(f"{names[a]} -> {names[b]}" for a, b in re.findall(r"(\d+) -> (\d+)", graph))
lines = [
    "digraph rules { nodesep=0.15; ranksep=0.3",
    'node [shape=box, style=rounded, fontname=sans, fontsize=10, height=0.3, color="#8a8a8a"]',
    'edge [color="#8a8a8a", arrowsize=0.5]',
    *(f'{name} [style="rounded,filled", fillcolor="#cfe3f3", color="#0072b2"]' for name in STAGES),
    *edges,
    "}",
]
picture = Path(__file__).with_name("images") / "rules.svg"
# An arrow that a longer way implies is left out.
reduced = subprocess.check_output("tred", input="\n".join(lines), text=True)
subprocess.run(["dot", "-Tsvg", "-o", picture], input=reduced, text=True, check=True)

"""`entroseg reproduce`."""

import csv
import re
from collections import Counter, defaultdict
from pathlib import Path

import click

from entroseg.cli.launching import Launcher, launch_options

# Each of some 170 jobs would take longer to import these than to do its work.
_OURS = (
    "cli.entropy cli.job cli.stages steps.measure_entropy steps.stages.anneal_labels "
    "steps.stages.estimate_classes steps.stages.filter_image steps.stages.threshold_image "
    "io.formats.tiff.reader io.formats.tiff.writer pipeline.folder papers.scenes "
    "papers.maitre.figures papers.zhao.starts papers.zhao.tables"
)
_THEIRS = "matplotlib.backends.backend_pdf scipy.optimize skimage.filters.thresholding"
_USED_BY_JOBS = [*(f"entroseg.{name}" for name in _OURS.split()), *_THEIRS.split()]


@click.command(cls=Launcher)
@launch_options
@click.option(
    "--real",
    is_flag=True,
    help="Use real images: from the folder that ENTROSEG_DATA names, or else downloaded.",
)
@click.option(
    "--here",
    is_flag=True,
    help="Start Snakemake in this folder, not in DIR, and so share plain snakemake's records.",
)
def reproduce(
    output: Path | None,
    config_file: Path | None,
    cores: int | None,
    slurm: bool,
    real: bool,
    here: bool,
    snakemake_arguments: list[str],
) -> None:
    """Reproduce the tables and figures of both papers.

    Writes DIR/report.html and DIR/claims.csv. A second run redoes only what has changed.

    \b
    Examples:
      entroseg reproduce -o papers
      entroseg reproduce -o papers --real
      entroseg reproduce -o papers -- --dry-run
    """
    from entroseg.cli.warm_start import warm_process
    from entroseg.pipeline.launch import configure, launch

    papers_alone = {"samples": [], "experiments": {"images": []}}
    config = configure(config_file, papers_alone | ({"output": output} if output else {}))
    arguments = ["real", *snakemake_arguments] if real else snakemake_arguments
    warm = warm_process(_USED_BY_JOBS)
    plain = launch(config, arguments, slurm=slurm, cores=cores, here=here, if_local=warm)
    has_targets = any(not re.fullmatch(r"-.*|\d+|all", word) for word in snakemake_arguments)
    if not snakemake_arguments or (plain and not has_targets):
        folder = config.output / ("real" if real else "")
        click.echo(_tally(folder / "claims.csv"))
        click.echo(f"Open {folder / 'report.html'}")


def _tally(claims: Path) -> str:
    """A line for each paper, with its number of claims under each verdict."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with claims.open(encoding="utf-8", newline="") as lines:
        for row in csv.DictReader(lines):
            counts[row["paper"]][row["verdict"]] += 1
    return "\n".join(
        f"{paper}: " + ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        for paper, verdicts in counts.items()
    )

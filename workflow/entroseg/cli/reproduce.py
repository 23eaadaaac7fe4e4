"""`entroseg reproduce`."""

from pathlib import Path

import click

from entroseg.cli.launching import Launcher, launch_options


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
    from entroseg.pipeline.launch import configure, launch

    papers_alone = {"samples": [], "experiments": {"images": []}}
    config = configure(config_file, papers_alone | ({"output": output} if output else {}))
    arguments = ["real", *snakemake_arguments] if real else snakemake_arguments
    launch(config, arguments, slurm=slurm, cores=cores, here=here)
    report = config.output / ("real" if real else "") / "report.html"
    if not snakemake_arguments:
        click.echo(f"Open {report}")

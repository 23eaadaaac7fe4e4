"""`entroseg run`."""

from pathlib import Path
from typing import Any

import click

from entroseg.cli.launching import Launcher, launch_options
from entroseg.cli.options import given, given_settings, options_of
from entroseg.settings import Extras, Settings
from entroseg.steps.request import Inputs

_USED_BY_JOBS = ["entroseg.cli.job", "entroseg.batch.group", "entroseg.batch.summary"]


@click.command(cls=Launcher)
@click.argument("samples", metavar="INPUT...", nargs=-1, type=click.Path(path_type=Path))
@launch_options
@click.option(
    "--shared-model", is_flag=True, help="Fit one model across all samples, or correct --model."
)
@click.option(
    "--stack-folders", is_flag=True, help="Take each folder as the slices or bands of one image."
)
@click.option("--change", is_flag=True, help="Compare the dates on each grid, in their order.")
@click.option("--memory", metavar="SIZE", help="Each job's budget, such as 2G.")
@options_of(Settings)
@options_of(Inputs, skip=("image",))
@options_of(Extras)
def run(
    samples: tuple[Path, ...],
    output: Path | None,
    config_file: Path | None,
    cores: int | None,
    slurm: bool,
    shared_model: bool,
    stack_folders: bool,
    change: bool,
    memory: str | None,
    snakemake_arguments: list[str],
    **choices: Any,
) -> None:
    """Segment a batch: image files, folders or sample sheets.

    Writes DIR/samples/ID/ for each image, and summary.csv, measurements.csv and report.html. A
    second run redoes only what has changed.

    A sample sheet is a CSV or .xlsx file with an `image` column; `name`,
    `mask`, `truth`, `zones` and any option below may be columns too. The `experiments` of a config
    file are run as well.

    \b
    Examples:
      entroseg run scans/ -o results
      entroseg run tiles/*.tif -o results --shared-model --classes 4
      entroseg run samples.csv -o results --slurm
      entroseg run samples.csv -o results -- --dry-run
    """
    from entroseg.batch.check import PASSED, check_samples
    from entroseg.cli.warm_start import warm_process
    from entroseg.pipeline.launch import configure, launch

    batch = {"shared_model": shared_model, "stack_folders": stack_folders, "memory": memory}
    batch["change"] = change
    options = {
        "samples": list(samples),
        "output": output,
        "batch": {key: value for key, value in batch.items() if value},
        "inputs": given(Inputs, choices),
        "segmentation": given_settings(choices),
        "extras": given(Extras, choices),
    }
    config = configure(config_file, {key: value for key, value in options.items() if value})
    if not config.samples and not config.experiments.images:
        raise click.UsageError("Name an image, a folder or a sample sheet.")
    warm = warm_process(_USED_BY_JOBS)
    launch(config, snakemake_arguments or ["results"], slurm=slurm, cores=cores, if_local=warm)
    if not snakemake_arguments:
        if config.experiments.images:
            click.echo(f"Open {config.output / 'experiments' / 'report.html'}")
        if config.samples:  # Snakemake would bury the causes of a failure under its own error.
            check_samples(table=config.output / "summary.csv", passed=config.output / PASSED)

"""`entroseg recount`."""

from pathlib import Path

import click

from entroseg.cli.options import output_folder
from entroseg.cli.segment import describe


@click.command()
@click.argument("batch", type=click.Path(path_type=Path))
@click.argument("sample")
@click.option("--classes", required=True, type=int, metavar="N", help="The number of classes.")
@output_folder()
def recount(batch: Path, sample: str, classes: int, output: Path) -> None:
    """Write one sample of a batch with another number of classes.

    BATCH is the output folder of `entroseg run`, and SAMPLE an id from its summary.csv. The
    result is the one that the report's slider shows.

    \b
    Example:
      entroseg recount results coast --classes 4 -o coast-4
    """
    from entroseg.batch.recount import recount

    describe(sample, recount(batch, sample, classes, output))
    click.echo(f"Wrote {output}.")

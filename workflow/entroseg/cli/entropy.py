"""`entroseg entropy`."""

import logging
from pathlib import Path
from typing import Any

import click

from entroseg.cli.options import given, options_of, resource_options
from entroseg.errors import InputError
from entroseg.steps.request import Inputs

_NOT_FOR_ENTROPY = (
    "image",
    "truth",
    "truth_ignore",
    "zones",
    "zones_frame",
    "model",
    "spacing",
    "unit",
)
_HEADERS = tuple(b"%slabel,pixels,radiometric,spatial,joint" % lead for lead in (b"", b"band,"))


@click.command()
@click.argument("image", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.argument("labels", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Write the table to a CSV file.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print the table as CSV.")
@click.option("--ignore-label", type=int, metavar="N", help="A label that is no class.")
@click.option(
    "--connectivity",
    type=click.IntRange(1, 3),
    default=1,
    metavar="N",
    help="1 for face neighbours, up to the number of axes for corners too.  [default: 1]",
)
@click.option(
    "--coding",
    type=click.Choice(["configuration", "counts"], case_sensitive=False),
    default="configuration",
    show_default=True,
    help="A neighbourhood is the label in each direction, or the count of each label.",
)
@options_of(Inputs, skip=_NOT_FOR_ENTROPY)
@resource_options
def entropy(
    labels: Path,
    output: Path | None,
    as_csv: bool,
    ignore_label: int | None,
    connectivity: int,
    coding: str,
    memory: int | None,
    **choices: Any,
) -> None:
    """Measure a segmentation's entropies, in bits.

    Each class of LABELS gets a radiometric, a spatial and a joint entropy, on the grey levels of
    IMAGE. Label 0 is a class like any other, unless the file declares it as nodata, as ours do.

    \b
    Examples:
      entroseg entropy scene.tif result/labels.tif
      entroseg entropy page.png truth.png --ignore-label 255 -o entropies.csv
    """
    from entroseg.io.tables.writer import csv_text, write_csv
    from entroseg.steps.measure_entropy import measure_entropy

    if output is not None and output.is_file():
        with output.open("rb") as file:
            if file.readline(100).rstrip(b"\n") not in _HEADERS:
                raise InputError(
                    f"{output} is not a table that entroseg wrote. Choose another name."
                )
    elif output is not None and output.exists():
        raise InputError(f"{output} is not a regular file. For a pipe, use --csv.")
    table = measure_entropy(
        Inputs(**given(Inputs, choices)),
        labels,
        ignore_label=ignore_label,
        connectivity=connectivity,
        coding=coding,
        memory=memory,
    )
    logger = logging.getLogger("entroseg")
    for note in table.attrs["notes"]:
        logger.info(note)
    if output is not None:
        write_csv(table, output, index=True, digits=15)
    if as_csv:
        click.echo(csv_text(table, index=True, digits=15), nl=False)
    elif output is None:
        click.echo(table.reset_index().to_string(index=False, float_format="{:.4f}".format))

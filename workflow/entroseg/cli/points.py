"""`entroseg points`."""

from pathlib import Path

import click


@click.command()
@click.argument("result", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="A new .gpkg or .csv file.",
)
@click.option("--count", type=click.IntRange(2, 10**6), default=500, metavar="N", show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", show_default=True)
def points(result: Path, output: Path, count: int, seed: int) -> None:
    """Draw random points in each class of a result, to be checked.

    Fill in the `class` of each, and give the file back as --truth. The areas then get error bars.

    \b
    Example:
      entroseg points map -o points.gpkg --count 600
    """
    from entroseg.steps.draw_points import STRATUM, draw_points

    table = draw_points(result, output, count, seed)
    for label, number in table[STRATUM].value_counts().sort_index().items():
        click.echo(f"  {label:2}: {number} points")
    click.echo(f"Wrote {output}. Fill in its `class` field, and give it back with --truth.")

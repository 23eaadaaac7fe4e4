"""`entroseg segment`."""

import logging
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from entroseg.cli.explain import explain
from entroseg.cli.options import given, given_settings, options_of, output_folder, resource_options
from entroseg.settings import Extras, Settings
from entroseg.steps.request import Inputs


@click.command()
@click.argument("image", nargs=-1, required=True, type=click.Path(path_type=Path))
@output_folder()
@options_of(Inputs, skip=("image", "zones_frame"))
@options_of(Extras, skip=("search_figure",))
@click.option(
    "--search-figure/--no-search-figure",
    default=None,
    help="Draw search.png. The default is to draw it when the number of classes is searched for.",
)
@resource_options
@options_of(Settings)
def segment(output: Path, memory: int | None, **choices: Any) -> None:
    """Segment one image, of any size.

    IMAGE is a picture, TIFF, DICOM, NIfTI, Zarr, .npy or any local raster of GDAL's; a folder of
    slices or bands; or several files that are the bands of one image. DIR gets labels.*,
    classes.csv, overview.png, model.json, trace.csv and summary.json.

    \b
    Examples:
      entroseg segment page.png -o result
      entroseg segment t1.nii.gz -o result --classes 3 --mask brain.nii.gz
      entroseg segment scene.tif -o result --bands 4,3,2 --memory 1G
      entroseg segment B02.jp2 B08.jp2 B11.jp2 -o result --mask SCL.jp2 --mask-exclude 3,8,9,10
      entroseg segment slices/ -o result --spacing 2.25 --unit um
      entroseg segment later.tif -o later --model result/model.json
      entroseg segment later.tif -o better --model result/model.json --zones fixes.tif
      entroseg segment scene.tif -o named --model result/model.json --legend legend.csv
      entroseg segment scene.tif -o map --zones fields.gpkg --class-field cover --polygons
      entroseg segment scene.tif -o finer --model result/model.json --classes 8
    """
    started = time.perf_counter()
    inputs, settings = Inputs(**given(Inputs, choices)), Settings(**given_settings(choices))
    searched = settings.classes == "auto" and not inputs.model and not inputs.zones
    extras = replace(Extras(search_figure=searched), **given(Extras, choices))

    from entroseg.steps.segment_image import segment_image

    summary = segment_image(inputs, output, settings, extras, memory=memory)
    describe(inputs.title, summary)
    click.echo(f"Wrote {output} in {time.perf_counter() - started:.1f} s.")


def describe(title: str, summary: dict[str, Any]) -> None:
    image = summary["image"]
    facts = [image["format"], image["dtype"]]
    if image["spacing"]:
        sizes = " x ".join(f"{size:.4g}" for size in image["spacing"])
        facts.append(f"spacing {sizes} {image['unit'] or ''}".strip())
    if summary["masked_pixels"]:
        facts.append(f"{summary['masked_pixels']:,} pixels masked")
    click.echo(f"{click.format_filename(title)}: {', '.join(facts)}")
    for note in image["notes"]:
        click.echo(f"  {note}")
    for line in explain(summary):
        click.echo(line)
    regions = {row["label"]: row["regions"] for row in summary["regions"] or ()}
    for row in summary["classes"]:
        mean = next(value for name, value in row.items() if name.startswith("mean"))
        mean = "" if mean is None else f", mean {mean:.5g}"
        name = row["name"] and f", {row['name']}"
        count = regions.get(row["label"])
        parts = "" if count is None else f", {count:,} region{'s' * (count != 1)}"
        click.echo(f"  {row['label']:2}: {row['fraction']:6.1%}{mean}{name}{parts}")
    if truth := summary["truth"]:
        click.echo(
            f"Against the truth: accuracy {truth['accuracy']:.2%}, kappa {truth['kappa']:.3f}, "
            f"mean IoU {truth['mean_iou']:.3f}"
        )
        if truth["training_pixels"]:
            click.echo(
                f"  {truth['pixels']:,} scored; {truth['training_pixels']:,} in the zones are not."
            )
        for line in _estimates(truth["estimate"]):
            click.echo(line)
    for warning in summary["warnings"]:
        logging.getLogger("entroseg").warning(warning)


def _estimates(estimate: dict[str, Any]) -> list[str]:
    if "reason" in estimate:
        return [f"The areas have no error bars: {estimate['reason']}"]
    unit, scale = ("ha", 1e-4) if estimate["unit"] == "m2" else (estimate["unit"], 1)
    lines = [
        "Corrected for the map's errors, with 95% intervals: "
        f"accuracy {estimate['accuracy']:.1%} ± {estimate['accuracy_margin']:.1%}"
    ]
    for row in estimate["classes"]:
        keys = "area", "area_margin", "area_low", "area_high", "mapped_area"
        sizes = (row[key] * scale for key in keys)
        area, margin, low, high, mapped = (f"{n:,.0f}" if n >= 100 else f"{n:.3g}" for n in sizes)
        lines.append(
            f"  {row['name'] or row['truth'] or row['label']}: {area} ± {margin} {unit} "
            f"(limits {low} to {high}; mapped {mapped})"
        )
    return lines

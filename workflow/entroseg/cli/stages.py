"""The commands of the stages, each of which a rule runs. The sixth is `entroseg entropy`."""

import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from entroseg.cli.options import given, options_of, resource_options
from entroseg.errors import InputError
from entroseg.settings import Settings
from entroseg.steps.request import Inputs

_FILE = click.Path(path_type=Path)
_OUTPUTS = ("output", "table", "curves")
_TABLE_STARTS = (b"level,dark", b"rule,", b"run,")
_NOT_FOR_STAGES = ("zones_frame", "image", "truth", "truth_ignore", "zones", "model")
_METHODS = ("otsu", "isodata", "li", "triangle", "yen")
_say = logging.getLogger("entroseg").info


class _Number(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


class _Stage(click.Command):
    """Hands its function the `Inputs`, and the other options that were given."""

    def invoke(self, ctx: click.Context) -> Any:
        options = {name: value for name, value in ctx.params.items() if value is not None}
        files = {name: path for name, path in options.items() if isinstance(path, Path)}
        for name in files.keys() & _OUTPUTS:
            path = files[name]
            if any(path.resolve() == file.resolve() for key, file in files.items() if key != name):
                raise InputError(f"{path} is another file of this command. Choose another name.")
            if name != "output" and path.is_file() and path.stat().st_size:
                with path.open("rb") as table:
                    if not table.readline(100).startswith(_TABLE_STARTS):
                        raise InputError(f"{path} is not a stage's table. Choose another name.")
        reading = given(Inputs, options | {"zones": None})
        others = {name: value for name, value in options.items() if name not in reading}
        assert self.callback is not None
        return ctx.invoke(self.callback, Inputs(**reading), **others)


def _stage(function: Callable[..., None]) -> click.Command:
    """A command with an IMAGE, the options for reading it, and a file to write."""
    command = click.command(cls=_Stage)(function)
    shared = click.command()(options_of(Inputs, skip=_NOT_FOR_STAGES)(resource_options(lambda: 0)))
    output = click.Option(
        ["-o", "--output"],
        type=_FILE,
        required=True,
        help="A .tif file, or .nii.gz for DICOM and NIfTI.",
    )
    command.params = [click.Argument(["image"], type=_FILE), output, *command.params]
    command.params += shared.params
    return command


def _level(ctx: click.Context, param: click.Parameter, value: str) -> float | str:
    if value.lower() in _METHODS:
        return value.lower()
    try:
        return _Number().convert(value, param, ctx)
    except click.BadParameter:
        raise click.BadParameter(f"{value!r} is not a number or {', '.join(_METHODS)}.") from None


def _filter_name(ctx: click.Context, param: click.Parameter, value: str) -> str:
    from entroseg.local.filters import filter_named

    try:
        filter_named(value.lower())
    except InputError as error:
        raise click.BadParameter(str(error)) from None
    return value.lower()


_SIZE, _POSITIVE = _Number(min=0), _Number(min=0, min_open=True)
_seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", help="[default: 0]")


def _table(text: str) -> Callable[[Any], Any]:
    return click.option("--table", type=_FILE, help=f"A CSV file of {text}.")


@_stage
@click.option("--speckle", type=_POSITIVE, metavar="LOOKS", help="Radar's, on intensities.")
@click.option("--gaussian", type=_SIZE, metavar="DEVIATION", help="White noise.")
@click.option("--correlated", type=_SIZE, metavar="DEVIATION", help="Noise blurred by a pixel.")
@click.option("--impulse", type=_Number(0, 1), metavar="SHARE", help="Salt and pepper.")
@_seed
def noise(inputs: Inputs, **options: Any) -> None:
    """Add noise to an image. Several kinds apply in the order below.

    \b
    Example:
      entroseg noise page.png -o noisy.tif --gaussian 35
    """
    from entroseg.steps.stages.add_noise import add_noise

    if options.keys().isdisjoint(("speckle", "gaussian", "correlated", "impulse")):
        raise click.UsageError("Name a noise, such as --gaussian 20.")
    add_noise(inputs, **options)


@_stage
@click.option(
    "--name",
    required=True,
    callback=_filter_name,
    help="median3, median5, mean, open_close or nagao; or a median or mean of an odd size to 15.",
)
def filter(inputs: Inputs, **options: Any) -> None:
    """Smooth an image with one of Maitre's filters.

    \b
    Example:
      entroseg filter noisy.tif -o smooth.tif --name median5
    """
    from entroseg.steps.stages.filter_image import filter_image

    filter_image(inputs, **options)


@_stage
@click.option(
    "--level",
    default="otsu",
    show_default=True,
    callback=_level,
    help=f"A grey level, or what finds one: {', '.join(_METHODS)}.",
)
@click.option("--level-from", type=_FILE, help="Find the level on this image instead.")
@_table("the level and the two classes' sizes")
def threshold(inputs: Inputs, **options: Any) -> None:
    """Label pixels 1 up to a grey level, and 2 above it. Several bands are averaged.

    \b
    Example:
      entroseg threshold smooth.tif -o labels.tif --level 147
    """
    from entroseg.steps.stages.threshold_image import threshold_image

    _say(f"Level: {threshold_image(inputs, **options):.6g}")


@_stage
@click.argument("start", type=_FILE)
@click.option(
    "--solver", type=click.Choice(["anneal", "icm", "relaxation"]), help="[default: anneal]"
)
@click.option("--temperature", type=_POSITIVE, metavar="T", help="At the start.  [default: 4]")
@click.option(
    "--decay",
    type=_Number(0, 1, min_open=True),
    metavar="P",
    help="Multiplies the temperature at each sweep.  [default: 0.9]",
)
@click.option("--beta", type=_SIZE, metavar="B", help="The weight of the neighbours.  [default: 1]")
@click.option("--sweeps", type=click.IntRange(1, 100_000), metavar="N", help="[default: 130]")
@click.option(
    "--stop",
    type=click.Choice(["converged", "entropy"], case_sensitive=False),
    help="With `entropy`, the run also ends when the entropies settle.  [default: converged]",
)
@_seed
@click.option("--zones", type=_FILE, help="Learn the classes here, not on START. 0 is unlabelled.")
@click.option("--curves", type=_FILE, help="A CSV file of each class's entropies at each sweep.")
@_table("the energy, when the entropies settled, and how much the start mattered")
def anneal(inputs: Inputs, start: Path, output: Path, **options: Any) -> None:
    """Reclassify the label map START by a Markov random field, and watch its entropies.

    \b
    Example:
      entroseg anneal noisy.tif labels.tif -o better.tif --stop entropy --curves curves.csv
    """
    from entroseg.published.schedules import Schedule
    from entroseg.steps.stages.anneal_labels import anneal_labels

    chosen = given(Schedule, options)
    others = {name: value for name, value in options.items() if name not in chosen}
    run = anneal_labels(inputs, start, output, Schedule(**chosen), **others)
    _say(f"{run['run']}: {run['sweeps']} sweeps, energy {run['energy']:.4f} a pixel.")
    if "settled_at" in run:
        sweep = run["settled_at"]
        _say(
            "The run ended before the entropies had settled."
            if math.isnan(sweep)
            else f"The entropies settled at sweep {sweep}."
        )


@_stage
@options_of(Settings)
@click.option(
    "--segmenter",
    type=click.Choice(["hmrf-fcm", "c-means"]),
    help="What entropy-kl splits and merges with.  [default: hmrf-fcm]",
)
@click.option(
    "--max-classes", type=int, metavar="N", help="Where entropy-kl stops splitting.  [default: 12]"
)
@click.option(
    "--until",
    type=click.Choice(["initial", "split", "final"]),
    help="The phase of entropy-kl whose labels are written.  [default: final]",
)
@_table("the number of classes, and for entropy-kl that of each phase")
def classes(inputs: Inputs, **options: Any) -> None:
    """Find the number of classes and their labels. --rule entropy-kl is Zhao's rule as published.

    \b
    Example:
      entroseg classes scene.tif -o labels.tif --rule entropy-kl --split-threshold 100
    """
    from entroseg.steps.stages.estimate_classes import estimate_classes

    _say(f"Classes: {estimate_classes(inputs, **options)['classes']}")


def check_options(command: str, flags: list[str]) -> None:
    """Refuse now what the stage's command would refuse in its job."""
    files = ["image", *["start"] * (command == "anneal"), "--output=output"]
    try:
        Settings(**given(Settings, globals()[command].make_context(command, files + flags).params))
    except click.UsageError as error:
        raise InputError(
            f"`entroseg {command} {' '.join(flags)}`: {error.format_message()}"
        ) from None

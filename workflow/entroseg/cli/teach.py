"""`entroseg teach`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from entroseg.cli.options import given, options_of, output_folder
from entroseg.errors import InputError
from entroseg.settings import Settings
from entroseg.steps.request import Inputs


@click.command()
@click.argument("images", nargs=-1, type=click.Path(path_type=Path))
@output_folder("The folder for the strokes and the model. One that holds some is opened again.")
@click.option(
    "--stack-folders", is_flag=True, help="Take each folder as the slices or bands of one image."
)
@options_of(Inputs, skip=("image", "trained_on"))
@options_of(Settings)
def teach(images: tuple[Path, ...], output: Path, stack_folders: bool, **choices: Any) -> None:
    """Paint classes in napari, and see the labels at once.

    IMAGES are files, folders or sample sheets. DIR gets the zones, samples.csv, legend.csv and
    model.json, and keeps each stroke as it is made.

    \b
    Examples:
      entroseg teach slides/ -o taught
      entroseg teach bands/ -o taught --stack-folders
      entroseg teach later.tif -o better --model result/model.json
      entroseg teach -o taught
    """
    if not find_spec("napari"):
        raise InputError("`entroseg teach` needs napari: pip install 'entroseg[napari]'")
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise InputError("`entroseg teach` opens a window, and there is no display.")

    from entroseg.viewer.teacher import Teacher
    from entroseg.viewer.window.panel import show

    options = given(Inputs, choices) | given(Settings, choices)
    teacher = Teacher(images, output, stack_folders=stack_folders, **options)
    show(teacher)
    try:
        teacher.close()
    except InputError as error:
        raise InputError(f"{output} has the strokes, but no model yet. {error}") from error
    click.echo(f"Saved {output}. To label the whole batch:\n  {teacher.command}")

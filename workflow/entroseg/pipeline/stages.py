"""The paths of the six stages. Each folder spells the command that made it from the one above.

`text/filter_name~median5/threshold_level~147/labels.tif` is what `entroseg filter --name median5`
and then `entroseg threshold --level 147` make of `text/image.tif`.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

# The patterns of the rules' wildcards.
OPTIONS = r"[a-z-]+~[\w.~+-]+"
SCENE = r"(?:shipped|real|experiments)/stages/[^/]+"
IMAGE = rf"{SCENE}(?:/(?:noise|filter)_{OPTIONS})*"
LABELS = rf"{IMAGE}/(?:threshold|classes)_{OPTIONS}(?:/anneal_{OPTIONS})*"

_IMAGE_STAGES = ("noise", "filter")
_LABEL_STAGES = ("threshold", "classes", "anneal", "zones")


def stage(command: str, options: Mapping[str, object]) -> str:
    """The name that spells a command.

    >>> stage("anneal", {"temperature": 4.0, "initial_classes": 2})
    'anneal_temperature~4_initial-classes~2'
    """
    pairs = [f"{key.replace('_', '-')}~{_spelt(value)}" for key, value in options.items()]
    return "_".join([command, *pairs])


def read_options(spelling: str) -> dict[str, str]:
    """From `temperature~4_decay~0.9`. A value may hold underscores."""
    pairs = (pair.partition("~") for pair in re.split(r"_(?=[a-z-]+~)", spelling))
    return {key: value for key, _, value in pairs}


def flags(spelling: str, but: Iterable[str] = ()) -> list[str]:
    """The command's options, `but` for those that the rule turns into files."""
    options = read_options(spelling)
    return [f"--{key}={value}" for key, value in options.items() if key not in but]


def options_in(path: str | Path, command: str) -> dict[str, str]:
    """The options of the last such stage on the way to a file: none if there is no such stage."""
    names = [name for name in _chain(path)[1] if name.startswith(f"{command}_")]
    return read_options(names[-1].partition("_")[2].removesuffix(".csv")) if names else {}


def scene_of(path: str | Path) -> str:
    """The folder of the image that the chain starts from."""
    return _chain(path)[0]


def image_of(folder: str, *, unfiltered: bool = False) -> str:
    """The image that a folder holds or that its labels are of, or else that before its filters."""
    scene, names = _chain(folder)
    while names and names[-1].partition("_")[0] in _LABEL_STAGES + ("filter",) * unfiltered:
        names.pop()
    return "/".join([scene, *names, "image.tif"])


def with_sources(files: Iterable[str]) -> list[str]:
    """The files, and the image or labels of every stage on the way to each.

    Snakemake overlooks a missing file that nothing asks for, such as the output of a job that was
    interrupted, and would keep what was made from its earlier version.
    """
    found: dict[str, None] = {}
    for file in files:
        folder, names = _chain(file)
        found[f"{folder}/image.tif"] = None
        for name in names[:-1]:
            folder = f"{folder}/{name}"
            found[f"{folder}/{'image' if name.startswith(_IMAGE_STAGES) else 'labels'}.tif"] = None
        found[file] = None
    return list(found)


def _chain(path: str | Path) -> tuple[str, list[str]]:
    """The scene's folder, and the names below it."""
    match = re.fullmatch(rf"((?:.*/)?{SCENE})(.*)", str(path))
    assert match, f"{path} is no file of a stage."
    return match[1], list(PurePosixPath(match[2]).parts[1:])


def _spelt(value: object) -> str:
    if isinstance(value, bool):  # YAML reads on and off as truth values.
        return "on" if value else "off"
    return f"{value:.12g}" if isinstance(value, float) else str(value)

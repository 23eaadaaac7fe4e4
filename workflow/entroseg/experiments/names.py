"""A label map's method in words, from its path."""

from pathlib import Path

from entroseg.pipeline.stages import options_in

# For each column of the comparison: its command, and the option that is named by its value alone.
_STAGES = {
    "noise": ("noise", ""),
    "filter": ("filter", "name"),
    "threshold": ("threshold", "level"),
    "schedule": ("anneal", "solver"),
    "rule": ("classes", "rule"),
}
METHOD = list(_STAGES)[1:]


def stage_names(paths: list[Path]) -> list[dict[str, str]]:
    """For each path, the options of each stage, or "none". Seeds are named if they differ."""
    seeds = {options_in(path, c).get("seed") for path in paths for c, _ in _STAGES.values()}
    hidden = None if len(seeds - {None}) > 1 else "seed"
    return [
        {column: _words(path, *stage, hidden) for column, stage in _STAGES.items()}
        for path in paths
    ]


def method_name(names: dict[str, str]) -> str:
    return " → ".join(names[column] for column in METHOD if names[column] != "none")


def _words(path: Path, command: str, main_option: str, hidden: str | None) -> str:
    words = [
        value if key == main_option else f"{key} {value}"
        for key, value in options_in(path, command).items()
        if key != hidden
    ]
    return ", ".join(words) or "none"

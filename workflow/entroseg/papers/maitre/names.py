"""What the tables of Maître's experiments call things."""

from pathlib import Path

from entroseg.pipeline.stages import options_in
from entroseg.published.filter_study import TITLES


def filter_title(path: Path) -> str:
    """Of the filter on the way to a stage's file."""
    name = options_in(path, "filter").get("name", "original")
    return TITLES.get(name, name)

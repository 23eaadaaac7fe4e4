"""What the tables of Maître's experiments call things."""

from pathlib import Path

from entroseg.pipeline.stages import options_in

CODINGS = ("counts", "configuration")
DARK = 1

# The order and the names of the paper's Table 1.
TITLES = {
    "median3": "median 3x3",
    "median5": "median 5x5",
    "mean": "mean",
    "open_close": "opening-closing",
    "nagao": "Nagao",
}


def filter_title(path: Path) -> str:
    """Of the filter on the way to a stage's file."""
    name = options_in(path, "filter").get("name", "original")
    return TITLES.get(name, name)

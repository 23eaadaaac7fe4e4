"""What the tables of Maître's experiments call things."""

from pathlib import Path

from entroseg.pipeline.stages import options_in
from entroseg.published.filter_study import TITLES

# The kinds of method in accuracy.csv, and what tells each its classes.
THRESHOLD, BETA_0, FILTER, CONTEXT = "threshold", "beta 0", "filter", "contextual"
FROM_OTSU, FROM_ZONES, FROM_TRUTH = "Otsu", "zones", "truth"


def filter_title(path: Path) -> str:
    """Of the filter on the way to a stage's file."""
    name = options_in(path, "filter").get("name", "original")
    return TITLES.get(name, name)

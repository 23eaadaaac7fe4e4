"""When a segmentation counts as right."""

import numpy as np

from entroseg.measure.agreement import count_agreement

LEAST_ACCURACY = 0.9
"""A result with the right count and less accuracy than this has the wrong classes."""


def score(labels: np.ndarray, expected: int, truth: np.ndarray | None) -> dict[str, float]:
    """The count, the accuracy where there is a truth, and whether they are `right`."""
    classes = len(np.unique(labels))
    accuracy = np.nan if truth is None else count_agreement(labels, truth).matched().accuracy
    right = classes == expected and not accuracy < LEAST_ACCURACY
    return {"classes": classes, "expected": expected, "accuracy": accuracy, "right": right}

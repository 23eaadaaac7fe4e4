"""When a result of Zhao's rule counts as right."""

from typing import Any

import numpy as np

from entroseg.measure.agreement import count_agreement

LEAST_ACCURACY = 0.9
"""A result with the right count and less accuracy than this has the wrong covers."""


def score(labels: np.ndarray, expected: int, truth: np.ndarray) -> dict[str, Any]:
    """The count, the accuracy on the pixels whose `truth` is not 0, and whether they are right."""
    classes = len(np.unique(labels[labels > 0]))
    accuracy = count_agreement(labels, truth, mask=(truth > 0) & (labels > 0)).matched().accuracy
    right = classes == expected and accuracy >= LEAST_ACCURACY
    found = {"classes": classes, "expected": expected, "accuracy": accuracy}
    return found | {"right": right, "outcome": _outcome(classes, expected, accuracy)}


def _outcome(classes: int, expected: int, accuracy: float) -> str:
    if classes < expected:
        return "too few classes"
    if accuracy >= LEAST_ACCURACY:
        return "right" if classes == expected else "right covers, and more"
    return "wrong covers" if classes == expected else "too many classes"

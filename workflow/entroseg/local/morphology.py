"""Binary morphology. SciPy's is ten times slower, and its import alone would double a small job."""

from itertools import product

import numpy as np

OPENING_REACH = 2


def opening(marked: np.ndarray) -> np.ndarray:
    """Keep, in place, only the parts that are three pixels wide or more."""
    for combine, axis in product((np.logical_and, np.logical_or), range(marked.ndim)):
        lines, before = np.moveaxis(marked, axis, 0), np.moveaxis(marked.copy(), axis, 0)
        combine(lines[1:], before[:-1], out=lines[1:])
        combine(lines[:-1], before[1:], out=lines[:-1])
    return marked

"""The one loop that labels an image, for the library, the command and a batch."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from entroseg.compiled.threads import each_tile
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.labelling import Labelling
from entroseg.prediction.trace import Trace
from entroseg.source import Window


class Plane(Protocol):
    """Takes the tiles of one band of a map, from any thread. An array does."""

    def __setitem__(self, window: Window, values: np.ndarray, /) -> None: ...


def label_tiles(
    labelling: Labelling,
    maps: Mapping[str, Sequence[Plane]],
    windows: Sequence[Window] | None = None,
    trace: Trace | None = None,
) -> None:
    """Fill the planes of any of the maps `labels`, `memberships` and `uncertainty`.

    The labels are the model's own. The other two are of the classes that its legend leaves.
    """

    def label(window: Window) -> None:
        costs, soft = labelling.costs(window), bool(maps.keys() - {"labels"})
        if trace and window in trace.windows:
            solved = trace.solve(window, costs, soft)
        else:
            solved = labelling.solve(costs, soft)
        found = {"labels": solved.labels[None]}
        if solved.memberships is not None:
            found["memberships"] = _merged(solved.memberships, labelling.model)
        if "uncertainty" in maps:
            found["uncertainty"] = uncertainty(found["memberships"])[None]
        for name, planes in maps.items():
            for plane, values in zip(planes, found[name], strict=True):
                plane[window] = values

    list(each_tile(label, labelling.windows if windows is None else windows, "Labelling"))


def uncertainty(memberships: np.ndarray) -> np.ndarray:
    """The memberships' entropy, from 0 (one class is certain) to 1 (all are equally likely)."""
    entropy = np.zeros(memberships.shape[1:], np.float32)
    for share in memberships:
        entropy -= share * np.log(np.maximum(share, np.float32(1e-30)))
    return (entropy / np.float32(np.log(max(len(memberships), 2)))).clip(0, 1)


def _merged(memberships: np.ndarray, model: Fitted) -> np.ndarray:
    """The model's memberships as those of its legend's classes, by ascending label."""
    groups = model.class_table.groups.values()
    places = [[model.labels.index(entry.label) for entry in group] for group in groups]
    if places == [[at] for at in range(len(memberships))]:
        return memberships
    return np.stack([memberships[group].sum(axis=0) for group in places])

"""Stage 6: the number of classes, and the labels that go with it."""

from pathlib import Path
from typing import Any

import pandas as pd

from entroseg.errors import InputError
from entroseg.io.tables.writer import write_csv
from entroseg.settings import Settings
from entroseg.steps.request import Inputs
from entroseg.steps.stages.whole_image import WholeImage, whole_image

_OF_THE_SEGMENTER = ("beta", "fuzziness")
_OF_THE_SEARCH = ("initial_classes", "max_classes", "split_threshold", "merge_threshold", "seed")
_OF_ENTROPY_KL_ALONE = ("segmenter", "max_classes", "until")


def estimate_classes(
    inputs: Inputs,
    output: Path,
    *,
    table: Path | None = None,
    memory: int | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """`settings` are those of `Settings`, and for entropy-KL three more. Returns `table`'s row."""
    rule = settings.pop("rule", Settings.rule)
    if rule == "entropy-kl":
        strays = settings.keys() - {*_OF_THE_SEGMENTER, *_OF_THE_SEARCH, *_OF_ENTROPY_KL_ALONE}
    else:
        strays = settings.keys() & {*_OF_ENTROPY_KL_ALONE}
    if strays:
        raise InputError(f"`{min(strays)}` has no effect with the rule `{rule}`.")
    with whole_image(inputs, memory, output) as image:
        estimate = _by_entropy_kl if rule == "entropy-kl" else _by_description_length
        row = {"rule": rule} | estimate(image, output, **settings)
    if table:
        write_csv(pd.DataFrame([row]), table)
    return row


def _by_description_length(image: WholeImage, output: Path, **settings: Any) -> dict[str, Any]:
    from entroseg.fitting.segment import segment

    spacing = image.sample.image.spacing
    found = segment(image.bands, mask=image.mask, channel_axis=0, spacing=spacing, **settings)
    image.write_labels(output, found.labels)
    return {"classes": found.n_classes}


def _by_entropy_kl(
    image: WholeImage,
    output: Path,
    segmenter: str = "hmrf-fcm",
    until: str = "final",
    **settings: Any,
) -> dict[str, Any]:
    from entroseg.published.entropy_kl import entropy_kl
    from entroseg.published.segmenter import make_segmenter

    weights = {name: settings.pop(name) for name in _OF_THE_SEGMENTER if name in settings}
    grid = {"mask": image.mask, "channel_axis": 0, "spacing": image.sample.image.spacing}
    found = entropy_kl(make_segmenter(segmenter, image.bands, weights, **grid), **settings)
    image.write_labels(output, getattr(found, until).labels)
    return {
        "classes": getattr(found, until).n_classes,
        "split_threshold": settings.get("split_threshold", Settings.split_threshold),
        "merge_threshold": settings.get("merge_threshold", Settings.merge_threshold),
        "initial": found.initial.n_classes,
        "after_splitting": found.n_split,
        "capped": found.capped,
    }

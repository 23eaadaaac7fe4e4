"""A user's image, truth and zones, in any format, as the TIFF files that the stages start from."""

import json
from pathlib import Path

import numpy as np

from entroseg.errors import InputError
from entroseg.steps.request import Inputs
from entroseg.steps.stages.whole_image import numbered, whole_image


def import_image(*, inputs: str, image: Path) -> None:
    with whole_image(Inputs(**json.loads(inputs) | {"truth": None, "zones": None})) as found:
        found.write_image(image, found.bands)


def import_truth(*, inputs: str, truth: Path) -> None:
    with whole_image(Inputs(**json.loads(inputs) | {"zones": None})) as found:
        assert found.sample.truth is not None
        found.write_labels(truth, numbered(found.on_grid(found.sample.truth)))


def import_zones(*, inputs: str, zones: Path) -> None:
    with whole_image(Inputs(**json.loads(inputs) | {"truth": None})) as found:
        assert found.sample.zones is not None
        marks = np.ma.masked_equal(found.on_grid(found.sample.zones), 0)
        if not marks.count():
            raise InputError(f"{found.sample.paths['zones']} marks no pixel of it.")
        found.write_labels(zones, numbered(marks))

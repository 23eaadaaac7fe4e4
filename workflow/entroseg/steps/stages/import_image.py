"""A user's image and truth, in any format, as the TIFF files that the stages start from."""

import json
from pathlib import Path

from entroseg.steps.request import Inputs
from entroseg.steps.stages.whole_image import numbered, whole_image


def import_image(*, inputs: str, image: Path) -> None:
    with whole_image(Inputs(**json.loads(inputs) | {"truth": None})) as found:
        found.write_image(image, found.bands)


def import_truth(*, inputs: str, truth: Path) -> None:
    with whole_image(Inputs(**json.loads(inputs))) as found:
        assert found.sample.truth is not None
        found.write_labels(truth, numbered(found.on_grid(found.sample.truth)))

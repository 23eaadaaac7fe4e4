"""A fitted model, and what a user can do with it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from entroseg.fitting.fitted import Fitted
from entroseg.fitting.result import Segmentation, opened
from entroseg.io.atomic import write_text

FORMAT = "entroseg-model"
VERSION = 2


class Model(Fitted):
    @property
    def bytes_per_pixel(self) -> int:
        """The memory that labelling needs, beyond the pixels that it reads."""
        plain = 16 + 20 * len(self.features.projection) + 14 * self.n_classes
        return plain if self.texture is None else 2 * plain + 40

    def apply(
        self,
        image: Any,
        *,
        mask: ArrayLike | None = None,
        channel_axis: int | None = None,
        spacing: Sequence[float] | float | None = None,
    ) -> "Segmentation[Model]":
        """Label another image with these classes. Its shading is fitted anew."""
        source, header = opened(image, mask, channel_axis, spacing)
        return Segmentation(self, source.kept(), header=header)

    def summary(self) -> dict[str, Any]:
        """What was chosen, and why."""
        classifier = self.cut.classifier
        return {
            "n_classes": self.n_classes,
            "most_classes": max(self.cuts),
            "scale": "linear" if self.features.log_floor is None else "log",
            "class_model": "gaussian" if classifier.densities.shapes is None else "histogram",
            "shading": self.shading
            and {"polynomial": "broad", "median": "fine"}[self.shading.kind],
            "texture": self.texture is not None,
            "fill_label": self.cut.fill_label,
            "beta": classifier.beta,
            "fuzziness": classifier.fuzziness,
            "zone_labels": self.zone_labels and list(self.zone_labels),
            **self.search,
        }

    def to_json(self) -> str:
        return (
            json.dumps({"format": FORMAT, "version": VERSION, **vars(self)}, default=_plain) + "\n"
        )

    def save(self, path: str | Path) -> None:
        write_text(Path(path), self.to_json())


def _plain(part: Any) -> Any:
    if is_dataclass(part):
        return {field.name: getattr(part, field.name) for field in fields(part)}
    return dict(part) if isinstance(part, Mapping) else np.asarray(part).tolist()

"""A fitted model, and what a user can do with it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from entroseg.fitting.segmentation import Segmentation, opened, opened_zones
from entroseg.io.atomic import write_text
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.labelling import check_image, fit_shading
from entroseg.supervised.correction import corrected

FORMAT = "entroseg-model"
VERSION = 2


class Model(Fitted):
    @property
    def bytes_per_pixel(self) -> int:
        """The memory that labelling needs, beyond the pixels that it reads."""
        plain = 16 + 20 * len(self.features.projection) + 14 * self.n_classes
        own = plain if self.texture is None else 2 * plain + 40
        taught = [(each.evidence, each.features) for each in self.corrections]
        taught += [(self.evidence, self.features)] if self.evidence else []
        return own + max((e.bytes_per_pixel(len(f.projection)) for e, f in taught), default=0)

    def apply(
        self,
        image: Any,
        *,
        mask: ArrayLike | None = None,
        channel_axis: int | None = None,
        spacing: Sequence[float] | float | None = None,
        zones: ArrayLike | PathLike[str] | None = None,
        class_field: str | None = None,
    ) -> "Segmentation[Model]":
        """Label another image with these classes. Its shading is fitted anew.

        `zones` correct the model, and the result holds the corrected one. An image that fits none
        of the classes is refused.
        """
        source, header = opened(image, mask, channel_axis, spacing)
        model = self.for_bands(header and header.band_names)
        check_image(model, source)
        field = fit_shading(model, source)
        marks, legend_of = opened_zones(zones, class_field, source, header, model)
        if marks is not None:
            model = corrected(model, source, marks, field)
            model = replace(model, legend=legend_of(model))
        return Segmentation(model, source.kept(), field, header, marks)

    def summary(self) -> dict[str, Any]:
        """What was chosen, and why."""
        classifier, evidence = self.cut.classifier, self.evidence
        densities = evidence.appearances.densities if evidence else classifier.densities
        return {
            "n_classes": self.n_classes,
            "most_classes": max(self.cuts),
            "scale": "linear" if self.features.log_floor is None else "log",
            "class_model": "gaussian" if densities.shapes is None else "histogram",
            "shading": self.shading
            and {"polynomial": "broad", "median": "fine"}[self.shading.kind],
            "texture": evidence.context.texture if evidence else self.texture is not None,
            "fill_label": self.cut.fill_label,
            "beta": classifier.beta,
            "fuzziness": classifier.fuzziness,
            "zone_labels": self.zone_labels and list(self.zone_labels),
            "votes": evidence and list(evidence.votes),
            "corrections": len(self.corrections),
            "band_names": self.profile and self.profile.names and list(self.profile.names),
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

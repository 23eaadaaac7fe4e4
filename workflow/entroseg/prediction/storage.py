"""Saved models: versioned JSON that holds numbers and words alone, checked in full on reading."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from entroseg.errors import InputError
from entroseg.features.bands import Features
from entroseg.features.texture import descriptor_count
from entroseg.fitting.model import FORMAT, VERSION, Model
from entroseg.models.classifier import Classifier
from entroseg.models.densities import STUDENT_TAIL
from entroseg.models.pixel_classifier import Evidence
from entroseg.prediction.fitted import Correction, Fitted
from entroseg.settings import MAX_CLASSES
from entroseg.supervised.correction import MAX_CORRECTIONS

# The largest real model, a tree of 64 classes with histograms, takes under 30 MB.
_MOST_BYTES = 64 << 20


def load_model(path: str | Path) -> Model:
    """Read what `Model.save` wrote, in this release or an earlier one."""
    try:
        if Path(path).stat().st_size > _MOST_BYTES:
            raise ValueError(f"it is larger than {_MOST_BYTES >> 20} MiB")
        (fitted,) = _reader().validate_python([_current(json.loads(Path(path).read_bytes()))])
        if fault := next(_faults(fitted), None):
            raise ValueError(fault)
        return Model(**vars(fitted))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:]))
        raise InputError(f"{path}: the model is damaged. {place} {first['msg']}.") from error
    except KeyError as error:
        raise InputError(f"{path}: the model is damaged. It lacks {error}.") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as a model: {error}") from error


@cache
def _reader() -> TypeAdapter[list[Fitted]]:
    """Of a list, because pydantic takes no config for a bare dataclass."""
    return TypeAdapter(list[Fitted], config=ConfigDict(allow_inf_nan=False, extra="forbid"))


def _current(record: Any) -> dict[str, Any]:
    if not isinstance(record, dict) or record.pop("format", None) != FORMAT:
        raise ValueError("entroseg did not save it")
    version = record.pop("version", None)
    if version not in (1, VERSION):
        raise ValueError(f"its version is {version}, and this entroseg reads {VERSION}. Upgrade.")
    return _from_version_1(record) if version == 1 else record


def _from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    """It held one cut, whose classes also shaped the bias field."""
    cut = {
        name: record.pop(name) for name in ("classifier", "converged", "stop_reason", "warnings")
    }
    cut |= {"cells": None, "fill_label": None, "solver": record["settings"]["solver"]}
    densities = cut["classifier"]["densities"]
    densities["tail"] = STUDENT_TAIL
    if record["shading"] is not None:
        kind = {"broad": "polynomial", "fine": "median"}[record["shading"]]
        record["shading"] = {"kind": kind, "classifier": cut["classifier"]}
    count = len(densities["means"])
    return record | {"texture": None, "fill": None, "cuts": {count: cut}, "n_classes": count}


def _faults(model: Fitted) -> Iterator[str]:
    """What the types alone do not rule out."""
    texture, size = model.texture, len(model.features.projection)
    yield from _feature_faults(model.features, model.n_bands)
    shapes: list[tuple[Any, tuple[int, ...]]] = [
        (model.fill, (model.n_bands,)),
        (model.zone_labels, (model.n_classes,)),
    ]
    if profile := model.profile:
        shapes += [(part, (model.n_bands,)) for part in vars(profile).values()]
    classifiers = [(model.shading.classifier, size)] if model.shading else []
    if texture:
        descriptors = descriptor_count(size, len(texture.directions))
        shapes += [(texture.intensity, (size,)), (texture.centre, (descriptors,))]
        shapes += [(texture.projection, (len(texture.projection), descriptors))]
        if np.abs(texture.directions).max(initial=0) > 1:
            yield "a direction of its texture is out of range"
    for count, cut in model.cuts.items():
        classifiers.append((cut.classifier, size))
        parts = cut.cells, cut.grain
        if texture and all(part and len(part) == len(cut.classifier) for part in parts):
            widths = len(texture.projection), len(texture.grain_directions)
            classifiers += zip(filter(None, parts), widths, strict=True)
        elif texture or any(parts):
            yield "its texture and its classes disagree"
        added = bool(model.corrections) and len(cut) < count
        if not (len(cut) == count or added) or count > MAX_CLASSES:
            yield f"its cut at {count} classes has {len(cut)}"
        if cut.fill_label is not None and (model.fill is None or not 0 < cut.fill_label <= count):
            yield "the label of its fill is out of range"
    if any(part is not None and np.shape(part) != shape for part, shape in shapes):
        yield "its tables disagree in size"
    if model.n_classes not in model.cuts:
        yield f"it has no cut at {model.n_classes} classes"
    for classifier, width in classifiers:
        yield from _classifier_faults(classifier, width)
    if model.zone_labels and len({n for n in model.zone_labels if n > 0}) < model.n_classes:
        yield "its zones' numbers are not distinct and positive"
    if model.evidence:
        yield from _evidence_faults(model.evidence, size, len(model.cut.classifier))
    if len(model.corrections) > MAX_CORRECTIONS:
        yield f"it has over {MAX_CORRECTIONS} corrections"
    for correction in model.corrections:
        yield from _correction_faults(correction, model)


def _feature_faults(features: Features, n_bands: int) -> Iterator[str]:
    floor, bands = features.log_floor, (len(features.bands),)
    if not features.centre.shape == features.projection.shape[1:] == bands:
        yield "its tables disagree in size"
    if not 0 <= min(features.bands) <= max(features.bands) < n_bands:
        yield "a band is out of range"
    if floor is not None and (floor.shape != bands or floor.min() <= 0):
        yield "the floor of its logarithms is not one positive number a band"


def _correction_faults(correction: Correction, model: Fitted) -> Iterator[str]:
    classes, size = correction.classes, len(correction.features.projection)
    yield from _feature_faults(correction.features, model.n_bands)
    yield from _evidence_faults(correction.evidence, size, len(classes))
    named = {*classes, *(origin for origin, _ in correction.moves)}
    targets = {target for _, target in correction.moves}
    if not (named <= set(range(model.n_classes)) and targets <= set(classes)):
        yield "a class of a correction is out of range"
    if correction.beta < 0:
        yield "the beta of a correction is negative"


def _evidence_faults(evidence: Evidence, size: int, classes: int) -> Iterator[str]:
    appearances, (fine, coarse) = evidence.appearances, evidence.context.counts(size)
    densities = appearances.densities
    yield from _classifier_faults(
        Classifier(densities, 1, 0, 0), min(densities.means.shape[-1], size)
    )
    shapes = [
        (evidence.near.weights, (classes, fine + classes)),
        (evidence.wide.weights, (classes, fine + classes + coarse)),
        *(
            (part, (classes,))
            for part in (evidence.near.offsets, evidence.wide.offsets, evidence.prior)
        ),
        *((part, densities.means.shape[:1]) for part in (appearances.owners, appearances.shares)),
    ]
    if any(np.shape(part) != shape for part, shape in shapes):
        yield "what its zones taught and its features disagree in size"
    if set(appearances.owners) != set(range(classes)) or appearances.shares.min() <= 0:
        yield "an appearance of its classes is out of range"
    if np.abs(evidence.context.directions).max(initial=0) > 1:
        yield "a direction of its texture is out of range"


def _classifier_faults(classifier: Classifier, size: int) -> Iterator[str]:
    densities, count = classifier.densities, len(classifier)
    if densities.means.shape != (count, size) or densities.covariances.shape != (count, size, size):
        yield "its classes and its features disagree in size"
    if densities.shapes is not None and densities.shapes.shape[:-1] != (count,):
        yield "its classes and its histograms disagree in size"
    np.linalg.cholesky(densities.covariances)
    ranges = (
        classifier.fuzziness > 0 <= classifier.beta,
        0 <= classifier.depth <= 3,
        0 <= densities.reach <= 1,
        densities.tail is None or densities.tail > 0,
        densities.limits[0] < densities.limits[1],
    )
    if not all(ranges):
        yield "a weight or a limit of its classes is out of range"

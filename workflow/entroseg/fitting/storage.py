"""Saved models: versioned JSON that holds numbers and words alone, checked in full on reading."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from entroseg.errors import InputError
from entroseg.fitting.fitted import Fitted
from entroseg.fitting.model import FORMAT, VERSION, Model
from entroseg.models.classifier import Classifier
from entroseg.models.densities import STUDENT_TAIL
from entroseg.models.texture import descriptor_count
from entroseg.settings import MAX_CLASSES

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
    features, texture = model.features, model.texture
    bands, size = len(features.bands), len(features.projection)
    shapes: list[tuple[Any, tuple[int, ...]]] = [
        (features.log_floor, (bands,)),
        (features.centre, (bands,)),
        (features.projection, (size, bands)),
        (model.fill, (model.n_bands,)),
        (model.zone_labels, (model.n_classes,)),
    ]
    classifiers = [(model.shading.classifier, size)] if model.shading else []
    if texture:
        descriptors = descriptor_count(size, len(texture.directions))
        shapes += [(texture.intensity, (size,)), (texture.centre, (descriptors,))]
        shapes += [(texture.projection, (len(texture.projection), descriptors))]
        if np.abs(texture.directions).max(initial=0) > 1:
            yield "a direction of its texture is out of range"
    for count, cut in model.cuts.items():
        classifiers.append((cut.classifier, size))
        if texture and cut.cells and len(cut.cells) == len(cut.classifier):
            classifiers.append((cut.cells, len(texture.projection)))
        elif texture or cut.cells:
            yield "its texture and its classes disagree"
        if not len(cut) == count <= MAX_CLASSES:
            yield f"its cut at {count} classes has {len(cut)}"
        if cut.fill_label is not None and (model.fill is None or not 0 < cut.fill_label <= count):
            yield "the label of its fill is out of range"
    if any(part is not None and np.shape(part) != shape for part, shape in shapes):
        yield "its tables disagree in size"
    if model.n_classes not in model.cuts:
        yield f"it has no cut at {model.n_classes} classes"
    if not 0 <= min(features.bands) <= max(features.bands) < model.n_bands:
        yield "a band is out of range"
    if features.log_floor is not None and features.log_floor.min() <= 0:
        yield "the floor of its logarithms is not positive"
    for classifier, width in classifiers:
        yield from _classifier_faults(classifier, width)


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

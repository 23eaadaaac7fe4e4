"""The model of an image or a batch: fitted, or loaded and then checked and corrected."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import entroseg  # Its `load_model` imports pydantic only when it is used.
from entroseg.errors import InputError
from entroseg.fitting.fit import fit_model
from entroseg.fitting.legends import final_legend, name_zones
from entroseg.fitting.model import Model
from entroseg.io.atomic import atomic_file
from entroseg.io.inputs import Sample
from entroseg.io.windows import Scratch
from entroseg.prediction.labelling import check_image, fit_shading
from entroseg.prediction.training_range import band_order
from entroseg.settings import Settings
from entroseg.steps.request import Inputs
from entroseg.steps.tiling import within_budget
from entroseg.supervised.correction import corrected
from entroseg.supervised.training_set import teaching_bytes
from entroseg.tiles import tiles

_FIT_BYTES_PER_PIXEL = 48


def model_of(
    sample: Sample, settings: Settings, memory: int | None
) -> tuple[Model, np.ndarray | None]:
    """The model, and the image's bias field under it."""
    with within_budget(memory, sample.image, None, _fit_bytes([sample], settings)), naming(sample):
        sample.check_not_empty()
        if sample.inputs.model:
            return _from_saved(sample, sample.inputs.model, settings, memory)
        names = name_zones([sample])
        if len(tiles(sample.image.shape, bands=sample.image.max_bands)) > 16:
            logging.getLogger("entroseg").info("Fitting the classes.")
        model = fit_model([sample.source], settings, [sample.zones])
        model = model.with_band_names(sample.image.band_names)
        model = replace(model, legend=final_legend(model, names, sample))
        return model, fit_shading(model, sample.source)


def _from_saved(
    sample: Sample, path: Path, settings: Settings, memory: int | None
) -> tuple[Model, np.ndarray | None]:
    model = entroseg.load_model(path)
    match_bands(sample, model.n_bands, f"the model {path}")
    model = model.for_bands(sample.image.band_names, _by_number(sample))
    if settings.classes not in ("auto", model.settings.classes):
        model = model.with_classes(settings.classes)
    check_image(model, sample.source)
    shading = fit_shading(model, sample.source)
    if sample.zones:  # They may use the names and merges of the legend that comes with them.
        edits = [edit for edit in sample.edits if edit.label in model.labels]
        model = replace(model, legend=model.full_legend.edited(edits))
    names = name_zones([sample], model)
    if sample.zones:
        with labelling_budget(sample, model, memory):
            model = corrected(model, sample.source, sample.zones, shading)
    return replace(model, legend=final_legend(model, names, sample)), shading


def fit_batch(
    inputs: Sequence[Inputs], path: str | Path, settings: Settings, *, memory: int | None = None
) -> None:
    """Fit one model across several images, so that a label means the same in all, and save it."""
    with atomic_file(path) as partial:
        scratch = Scratch(partial.parent)
        samples, band_names = _with_common_bands([Sample(each, scratch) for each in inputs])
        largest = max(samples, key=lambda sample: np.prod(sample.image.shape))
        with within_budget(memory, largest.image, None, _fit_bytes(samples, settings)):
            widest = max(samples, key=lambda sample: sample.image.n_bands)
            for sample in samples:
                match_bands(sample, widest.image.n_bands, widest.inputs.title)
            names = name_zones(samples)
            zones = [sample.zones for sample in samples]
            sources = [sample.source for sample in samples]
            model = fit_model(sources, settings, zones).with_band_names(band_names)
            replace(model, legend=final_legend(model, names)).save(partial)


@contextmanager
def naming(sample: Sample) -> Iterator[None]:
    """The numerical code knows no file, so its refusals get the image's name here."""
    try:
        yield
    except InputError as error:
        paths = [sample.scratch.folder, sample.image.path, *sample.inputs.files.values()]
        if str(error).startswith(tuple(map(str, paths))):
            raise
        raise InputError(f"{sample.inputs.title}: {sample.with_zone_names(str(error))}") from None


def match_bands(sample: Sample, n_bands: int, other: str) -> None:
    image = sample.image
    if n_bands == image.max_bands:
        image.keep_all_bands()
    if image.n_bands != n_bands:
        raise InputError(
            f"{image.path}: it has {image.n_bands} band{'s' * (image.n_bands > 1)}, "
            f"but {other} has {n_bands}."
        )


def labelling_budget(sample: Sample, model: Model, memory: int | None) -> Any:
    per_pixel = model.bytes_per_pixel + 8 * model.n_classes
    return within_budget(memory, sample.image, model.settings.tile_size, per_pixel)


def _fit_bytes(samples: Sequence[Sample], settings: Settings) -> int:
    taught = any(sample.zones for sample in samples)
    return teaching_bytes(samples[0].source, settings) if taught else _FIT_BYTES_PER_PIXEL


def _by_number(sample: Sample) -> bool:
    return any(isinstance(band, int) for band in sample.inputs.bands or ())


def _with_common_bands(samples: list[Sample]) -> tuple[list[Sample], tuple[str, ...] | None]:
    """The band names that most samples have, and those that can have them, in that order.

    The others are refused when the model is applied. Names that few share say nothing.
    """
    named = [names for sample in samples if (names := sample.image.band_names)]
    common = max(named[:50], key=lambda a: sum(bool(band_order(a, b)) for b in named), default=None)
    if not common or 2 * sum(bool(band_order(common, names)) for names in named) <= len(named):
        return samples, None
    usable = []
    for sample in samples:
        names = sample.image.band_names or common
        order = band_order(common, names)
        if order and order != sorted(order):
            picked = tuple(names[order.index(band)] for band in range(len(order)))
            usable.append(Sample(replace(sample.inputs, bands=picked), sample.scratch))
        elif order or _by_number(sample):
            usable.append(sample)
    return usable, common

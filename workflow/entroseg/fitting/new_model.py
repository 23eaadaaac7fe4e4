"""A new model of opened images, with their bands' and classes' names."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from entroseg.adaptation.adapted import Adaptation
from entroseg.classes.legend import Legend
from entroseg.classes.table import ClassTable
from entroseg.errors import InputError
from entroseg.fitting.fit import fit_sources
from entroseg.io.inputs import OpenedInputs
from entroseg.prediction.fitted import Fit, Fitted
from entroseg.prediction.labelling import Labelling, fit_bias_field
from entroseg.prediction.training_range import band_order, other_bands
from entroseg.sampling.gaps import Completed
from entroseg.settings import Settings
from entroseg.source import Reordered, Source
from entroseg.tiles import tiles

_MOST_LENDERS = 16


def fit_image(inputs: OpenedInputs, settings: Settings) -> Labelling:
    inputs.load(settings)
    if len(tiles(inputs.source.shape, bands=inputs.source.n_bands)) > 16:
        logging.getLogger("entroseg").info("Fitting the classes.")
    model, fields = _fit([inputs], settings, inputs.image.band_names, inputs.legend)
    field = fields.get(0) or fit_bias_field(model, inputs.source)
    own = model.reference and model.reference.images[0]
    adaptation = Adaptation(identity=own.identity, divergence=0.0) if own else Adaptation()
    return Labelling(model, inputs.source, field, inputs.trained, adaptation)


def fit_batch(batch: Sequence[OpenedInputs], settings: Settings, *, coarser: bool = True) -> Fitted:
    """One model, so that a label means the same in every image.

    Without `coarser`, zones teach it only their own pixel size, in a third of the time.
    """
    if not batch:
        raise InputError("There is no image to fit a model on.")
    widest = max(batch, key=lambda inputs: inputs.image.n_bands)
    for inputs in batch:
        inputs.match_bands(widest.image.n_bands, widest.title or "another")
        with inputs.named_in_errors():
            inputs.load(settings, in_memory=False)
    names = common_bands(batch)
    lacking = _lacking_bands(batch, names)
    # A search would find classes in the estimates of a whole band, so it does without them.
    if lacking and len(lacking) < len(batch) and not any(inputs.zones for inputs in batch):
        return _fit([i for i in batch if i not in lacking], settings, names, batch[0].legend)[0]
    if lacking:
        _lend_pixels(sorted(batch, key=lacking.__contains__)[:_MOST_LENDERS], lacking, names)
    for inputs in lacking:
        inputs.load(settings, in_memory=False)
    return _fit(batch, settings, names, batch[0].legend, coarser)[0]


def _lacking_bands(
    batch: Sequence[OpenedInputs], names: tuple[str, ...] | None
) -> set[OpenedInputs]:
    """The images that have no value in a band which others have."""
    absent = []
    for inputs in batch:
        completed = inputs.preparation.completed
        absent.append(np.isin(_order_of(inputs, names), completed.absent if completed else ()))
    everywhere = np.all(absent, axis=0)
    return {inputs for inputs, own in zip(batch, absent, strict=True) if (own != everywhere).any()}


def _lend_pixels(
    lenders: Sequence[OpenedInputs], lacking: set[OpenedInputs], names: tuple[str, ...] | None
) -> None:
    """From these, an image learns how its bands go with those that it lacks."""
    samples = [
        Completed(each.observed).sample[_order_of(each, names), :: len(lenders)] for each in lenders
    ]
    for inputs in lacking:
        inputs.lent_pixels = np.hstack(samples)[np.argsort(_order_of(inputs, names))]


def common_bands(batch: Sequence[OpenedInputs]) -> tuple[str, ...] | None:
    """The band names that most of the images have, in any order."""
    named = [names for inputs in batch if (names := inputs.image.band_names)]

    def sharing(names: tuple[str, ...]) -> int:
        return sum(bool(band_order(names, other)) for other in named)

    common = max(named[:50], key=sharing, default=None)
    return common if common and 2 * sharing(common) > len(named) else None


def in_band_order(inputs: OpenedInputs, names: tuple[str, ...] | None) -> Source:
    """Its pixels with the bands in the order of `names`. Other bands are refused."""
    order = _order_of(inputs, names)
    return inputs.source if order == sorted(order) else Reordered(inputs.source, order)


def _order_of(inputs: OpenedInputs, names: tuple[str, ...] | None) -> list[int]:
    own = inputs.image.band_names
    order = band_order(own, names) if own and names else None
    if own and names and order is None and not inputs.bands_by_number:
        with inputs.named_in_errors():
            raise other_bands(names, own, "the other images")
    return order or list(range(inputs.source.n_bands))


def _fit(
    batch: Sequence[OpenedInputs],
    settings: Settings,
    names: tuple[str, ...] | None,
    legend: Legend,
    coarser: bool = True,
) -> Fit:
    zones = ClassTable().including(*(legend.numbering(inputs.zone_classes) for inputs in batch))
    for inputs in batch:
        inputs.use_classes(zones)
    sources = [in_band_order(inputs, names) for inputs in batch]
    model, fields = fit_sources(
        sources,
        [each.preparation for each in batch],
        settings,
        [each.zones for each in batch],
        metres=[each.metres for each in batch],
        coarser=coarser,
    )
    known = model.training_range and replace(model.training_range, names=names)
    table = ClassTable.of(model.labels, zones).ranked()
    legend.check_count(table, is_searched=settings.classes == "auto" and len(batch) == 1)
    absent = [row for row in zones.rows if row.label not in model.labels]
    table = legend.applied_to(table, is_new=True, absent=absent)
    for inputs in batch:
        inputs.use_classes(table)
    return replace(model, training_range=known).with_class_table(table), fields

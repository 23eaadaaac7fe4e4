"""From one image or a batch, of any size, to a model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from entroseg.adaptation.adapted import Adaptation, pixel_ratios
from entroseg.adaptation.alignment import align, align_by_strokes, spread_evenly
from entroseg.adaptation.blocks import sample_blocks
from entroseg.adaptation.reference import Reference
from entroseg.adaptation.slices import slice_gap, spaced
from entroseg.errors import InputError
from entroseg.fitting.model import Model
from entroseg.prediction.fitted import Fit
from entroseg.prediction.training_range import training_range
from entroseg.sampling.gaps import example_pixels
from entroseg.sampling.prepared import Preparation, prepared
from entroseg.search.fit import search_classes
from entroseg.search.published_rule import search_by_entropy_kl
from entroseg.search.tuning import TUNED, Tuning
from entroseg.settings import Settings
from entroseg.source import Source
from entroseg.supervised.annotations import Annotations
from entroseg.supervised.training import train


def fit_model(
    sources: Sequence[Source],
    settings: Settings,
    zones: Sequence[Source | None] | None = None,
    *,
    tuning: Tuning = TUNED,
) -> Model:
    """Fit one set of classes to all of `sources`, reading them by window.

    `zones`, if given, holds each source's training zones or None.
    """
    pairs = zip(sources, zones or [None] * len(sources), strict=True)
    each = [prepared(source, settings, own) for source, own in pairs]
    seen, preparations = [pair[0] for pair in each], [pair[1] for pair in each]
    return Model.of(fit_sources(seen, preparations, settings, zones or (), tuning)[0])


def fit_sources(
    sources: Sequence[Source],
    preparations: Sequence[Preparation],
    settings: Settings,
    zones: Sequence[Source | None],
    tuning: Tuning = TUNED,
    metres: Sequence[float | None] = (),
    coarser: bool = True,
) -> Fit:
    """`metres` is the size of the unit of each image's spacing, where that is known."""
    _check_alike(sources)
    if any(each.teaches_fill for each in preparations):
        settings = replace(settings, fill="off")
    annotations = Annotations(sources, zones) if any(zones) else None
    used = annotations.images if annotations else range(len(sources))
    in_metres = bool(metres) and all(metres[n] for n in used)
    size, ratios = _pixel_sizes(sources, used, metres if in_metres else [1] * len(sources))
    if in_metres != any(metres[n] for n in used if metres):  # Some units are known, and some not.
        size, ratios = None, None
    if annotations:
        samples = {n: sample_blocks(sources[n]) for n in spread_evenly(used)}
        every = (samples.get(n) or sample_blocks(sources[n]) for n in used)
        means = [annotations.class_means(n) for n in used]
        exposures = dict(zip(used, align_by_strokes(every, means, settings.adapt), strict=True))
        annotations.expose(exposures)
        gap = slice_gap(sources[used[0]], annotations.tiles[0][1])
        annotations.sources = [spaced(source, gap) for source in annotations.sources]
        seen = {n: replace(b, pixels=exposures[n].applied(b.pixels)) for n, b in samples.items()}
        model, fields = train(
            annotations, settings, seen, None if settings.adapt == "off" else ratios, coarser
        )
        model = replace(model, slice_gap=gap)
    else:
        exposures = dict(enumerate(align(sources, settings.adapt)))
        searched = (preparations[n].searched(sources[n]) for n in used)
        aligned = [Adaptation(exposure=exposures[n]).source(s) for n, s in enumerate(searched)]
        by_rule = settings.rule == "entropy-kl" and settings.classes == "auto"
        model, fields = (search_by_entropy_kl if by_rule else search_classes)(
            aligned, settings, tuning
        )
        samples = {n: sample_blocks(sources[n]) for n in spread_evenly(used)}
    fill = next((each.fill for each in preparations if each.fill is not None), None)
    model = replace(model, fill=fill, examples=example_pixels(sources[0]))
    if model.shading and fields:
        shading = model.shading.knowing([sources[n] for n in fields], fields.values())
        model = replace(model, shading=shading)
    every = (samples.get(n) or sample_blocks(sources[n]) for n in used)
    known = training_range(exposures[n].applied(b.pixels) for n, b in zip(used, every, strict=True))
    if known is None:
        return model, fields
    # A sample of a large image could miss a rare class.
    centres = model.features.pixels_at(model.predictor.centres.T, (known.lows + known.highs) / 2)
    model = replace(model, training_range=known.including(centres))
    if usable := [(blocks, exposures[n]) for n, blocks in samples.items() if blocks.is_enough]:
        reference = Reference.of(usable, model.features.log_floor is not None).with_values(centres)
        model = replace(model, reference=replace(reference, pixel_size=size, in_metres=in_metres))
    return model, fields


def _pixel_sizes(
    sources: Sequence[Source], used: Sequence[int], metres: Sequence[float | None]
) -> tuple[float | None, dict[int, tuple[float, ...] | None] | None]:
    """The model's pixel size, which is the largest of these images', and theirs over it."""
    if not all(sources[n].spacing for n in used):
        return None, None
    sizes = {n: np.multiply(sources[n].spacing or 1, metres[n] or 1) for n in used}
    size = float(max(each.min() for each in sizes.values()))
    return size, {n: pixel_ratios(each, size) for n, each in sizes.items()}


def _check_alike(sources: Sequence[Source]) -> None:
    if not sources:
        raise InputError("There is no image to fit a model on.")
    for what, counts in (
        ("bands", {source.n_bands for source in sources}),
        ("spatial axes", {len(source.shape) for source in sources}),
    ):
        if len(counts) > 1:
            listed = " and ".join(map(str, sorted(counts)))
            raise InputError(f"One model cannot serve images with {listed} {what}.")

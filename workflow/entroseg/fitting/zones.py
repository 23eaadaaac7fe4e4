"""Classes learnt from training zones."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from entroseg.errors import InputError
from entroseg.fitting.bias_correction import Shading, correct_window
from entroseg.fitting.cuts import as_set, label_order, make_cut
from entroseg.fitting.fitted import Cut
from entroseg.fitting.spaces import Space, Spaces
from entroseg.models.moments import Moments, class_moments
from entroseg.selection.em import Partition
from entroseg.selection.segmenter import gaussian_em
from entroseg.settings import MAX_CLASSES, Settings
from entroseg.source import Source, as_volume
from entroseg.tiles import tiles

_SMALLEST_ZONE = 5


def fit_zones(
    spaces: Spaces, sources: Sequence[Source], zones: Sequence[Source | None], settings: Settings
) -> tuple[Space, Shading | None, Cut, tuple[int, ...]]:
    """The zones fix the classes; the image still decides how smooth the labels are."""
    if settings.texture == "on":
        raise InputError("`texture` cannot be on with training zones.")
    space = spaces.plain(spaces.scales(settings.scale)[0])
    if settings.shading == "on":
        space = spaces.shaded(space, "polynomial")
    names, moments, unseen = _zone_moments(spaces, space, sources, zones)
    if settings.classes not in ("auto", len(names)):
        raise InputError(f"{settings.classes} classes were asked for, but the zones are {names}.")
    partition = Partition(space.pixels.valid.view(np.uint8), moments, converged=True)
    em = as_set(space.pixels, partition, settings, spaces.tuning)
    partition = replace(partition, labels=em.solve(partition).labels)
    cut = make_cut(space, em, partition, settings)
    lost = (f"Training zone {n} lies on missing pixels alone, so it is no class." for n in unseen)
    reason = "the classes are those of the training zones"
    cut = replace(cut, stop_reason=reason, warnings=(*cut.warnings, *lost))
    shading = Shading("polynomial", cut.classifier) if space.kind else None
    order = label_order(space, partition.labels, len(names))
    return space, shading, cut, tuple(names[index] for index in order)


def _zone_moments(
    spaces: Spaces, space: Space, sources: Sequence[Source], zones: Sequence[Source | None]
) -> tuple[list[int], Moments, list[int]]:
    """The zones' values but 0, the moments under each, and those that mark only missing pixels."""
    found: dict[int, Moments] = {}
    drawn: set[int] = set()
    for number, (source, zone) in enumerate(zip(sources, zones, strict=True)):
        if zone is None:
            continue
        if zone.shape != source.shape or zone.n_bands != 1:
            raise InputError(
                f"The zones' grid is {zone.shape} in {zone.n_bands} band(s), "
                f"but must be the image's, {source.shape}, in one."
            )
        field = space.kind and spaces.overview(number, space.features).start(space.kind)
        for window in tiles(source.shape, bands=source.n_bands):
            (marks,), known = zone.read(window)
            marked = marks != 0 if known is None else (marks != 0) & known
            if not marked.any():
                continue
            names = np.unique(marks[marked])
            check_zone_names(drawn.union(names.tolist()))
            drawn.update(map(int, names))
            pixels, valid = source.read(window)
            marked = marked if valid is None else marked & valid
            values = as_volume(space.features.of(pixels, valid), 1)
            if space.kind is not None and field is not None:
                values = correct_window(values, field, space.kind, window, source.shape)
            labels = ((np.searchsorted(names, marks) + 1) * marked).astype(np.uint8)
            moments = class_moments(values, labels, len(names))
            for index in np.flatnonzero(moments.sizes):
                name, part = int(names[index]), moments[[index]]
                found[name] = (found[name] + part).united() if name in found else part
    check_zone_names(drawn)
    order = sorted(found or drawn)
    sizes = {name: int(found[name].sizes[0]) if name in found else 0 for name in order}
    check_zone_sizes(sizes, len(space.features.projection))
    unseen = sorted(drawn - set(order))
    return order, sum((found[name] for name in order[1:]), found[order[0]]), unseen


def gaussian_costs(bands: ArrayLike, zones: ArrayLike, mask: ArrayLike | None = None) -> np.ndarray:
    """Maître's costs of (bands, *shape): -log density, in nats, of a Gaussian for each zone.

    They are float32 (K, *shape), by ascending zone, and NaN where a pixel does not count.
    """
    (em, features, _), marks = gaussian_em(bands, mask, 0, None), np.asarray(zones)
    if marks.shape != em.valid.shape:
        raise InputError(f"The zones' grid is {marks.shape}, but the image's is {em.valid.shape}.")
    marked = (marks != 0) & ~np.isnan(marks)
    names = np.unique(marks[marked])
    check_zone_names(names.tolist())
    labels = ((np.searchsorted(names, marks) + 1) * (marked & em.valid)).astype(np.uint8)
    moments = class_moments(em.values, labels, len(names))
    check_zone_sizes(
        dict(zip(names.tolist(), moments.sizes.astype(int), strict=True)), len(em.values)
    )
    # The constant that the costs leave out, and the change of units.
    constant = len(em.values) * np.log(2 * np.pi) / 2 - np.linalg.slogdet(features.projection)[1]
    costs = em.classifier(moments).densities.costs(em.values)
    return np.where(em.valid, costs + np.float32(constant), np.nan)


def check_zone_names(names: Collection[float]) -> None:
    if not 1 <= len(names) <= MAX_CLASSES:
        raise InputError(
            f"The training zones must mark 1 to {MAX_CLASSES} classes, not {len(names)}. "
            "0 is unlabelled."
        )
    for name in names:
        if name < 0 or name % 1 != 0:
            raise InputError(f"Training zone {name:g} is not a whole number above 0.")


def check_zone_sizes(sizes: Mapping[int, int], n_bands: int) -> None:
    needed = max(_SMALLEST_ZONE, n_bands + 2)
    for name, size in sizes.items():
        if size < needed:
            raise InputError(
                f"Training zone {name:g} has {size} of the {needed} unmasked pixels that a class "
                "needs. Enlarge it or, if the label is a stray one, erase it."
            )

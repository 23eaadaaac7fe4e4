"""From one image or a batch, of any size, to a model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from entroseg.errors import InputError
from entroseg.features.noise import rounding_variance
from entroseg.fitting.model import Model
from entroseg.mixture.em import EM
from entroseg.prediction.bias_correction import Shading
from entroseg.prediction.fitted import Cut
from entroseg.published.entropy_kl import Search, entropy_kl
from entroseg.published.segmenter import PUBLISHED, FuzzySegmenter
from entroseg.sampling.fill import WithoutFill, find_fill
from entroseg.sampling.orientation import upright
from entroseg.sampling.patches import draw_sample
from entroseg.search.candidates import Candidate, fit_fields, refined, survey_spaces
from entroseg.search.cuts import LazyCuts, fit_cut, make_cut
from entroseg.search.spaces import Space, Spaces
from entroseg.search.tuning import TUNED, Tuning
from entroseg.settings import MAX_CLASSES, Settings
from entroseg.source import Source
from entroseg.supervised.training import fit_zones

# In the deviations of a class.
_UNLIKE = 4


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
    _check_alike(sources)
    if zones is not None and any(zone is not None for zone in zones):
        model = fit_zones(sources, zones, settings)
    elif settings.rule == "entropy-kl" and settings.classes == "auto":
        model = _by_published_rule(sources, settings, tuning)
    else:
        model = _by_description_length(sources, settings, tuning)
    return model.with_profile(sources)


def _by_description_length(sources: Sequence[Source], settings: Settings, tuning: Tuning) -> Model:
    fill = find_fill(max(sources, key=lambda source: math.prod(source.shape)))
    scenes = sources if fill is None else [WithoutFill(source, fill) for source in sources]
    orientation = None
    if len(scenes) == 1:
        scene, orientation = upright(scenes[0])
        scenes = [scene]
    spaces = Spaces(draw_sample(scenes), scenes, settings.scale, tuning)
    rivals, lengths = survey_spaces(spaces, settings)
    best = refined(spaces, rivals[int(np.argmin(lengths))])
    side = 0 if fill is None else _side_of(fill, best)
    extra = abs(side)
    most = min(best.tree.leaves.n_classes + extra, MAX_CLASSES)
    wanted = min(best.found + extra, most) if settings.classes == "auto" else settings.classes
    if wanted > most == 1:
        raise InputError(f"{wanted} classes were asked for, but every pixel has the same value.")

    def cut_at(count: int) -> Cut:
        cut = fit_cut(best, max(count - extra, 1), settings)
        if count == most < wanted:
            short = f"{wanted} classes were asked for, but the values allow only {most}."
            cut = replace(cut, warnings=(*cut.warnings, short))
        return replace(cut, fill_label=count if side > 0 else 1) if extra and count > 1 else cut

    model = _model(
        sources, best.space, best.shading, LazyCuts(range(1, most + 1), cut_at), settings
    )
    if model.texture and orientation:
        model = replace(model, texture=orientation.restored(model.texture))
    search = _record(best, extra) | {"spaces": list(map(_space_record, rivals, lengths))}
    return replace(model, fill=fill, n_classes=min(wanted, most), search=search)


def _side_of(fill: np.ndarray, best: Candidate) -> int:
    """-1 or 1 if the fill is below or above the scene and like none of its classes; otherwise 0."""
    space, labels = best.space, best.space.pixel_labels(best.tree.partition(best.found))
    moments = space.pixels.describe(labels).moments
    offsets = space.features.of(fill[:, None], None).T - moments.means
    spreads = moments.covariances + np.diag(space.pixels.least_variance)
    distances = np.einsum("ka,kab,kb->k", offsets, np.linalg.inv(spreads), offsets)
    if distances.min() < _UNLIKE**2:
        return 0
    return (
        1
        if space.features.first_band(fill[:, None]) > space.first_band[0, labels > 0].mean()
        else -1
    )


def _record(best: Candidate, extra: int) -> dict[str, Any]:
    lengths = {count + extra: length for count, length in best.lengths.items()}
    found, *others = sorted(lengths, key=lengths.__getitem__)
    return {
        "found": found,
        "runner_up": others[0] if others else None,
        "margin": lengths[others[0]] - lengths[found] if others else None,
        "scores": [
            {"classes": count, "gain": lengths[min(lengths)] - length}
            for count, length in lengths.items()
        ],
        "moves": [
            {"move": "merge", "classes": count + extra - 1, "gain": -score}
            for count, score in best.tree.weakest.items()
        ],
    }


def _space_record(rival: Candidate, length: float) -> dict[str, Any]:
    return {
        "scale": "linear" if rival.space.features.log_floor is None else "log",
        "shading": rival.space.kind,
        "texture": rival.space.cells is not None,
        "length": length,
    }


def _by_published_rule(sources: Sequence[Source], settings: Settings, tuning: Tuning) -> Model:
    """Zhao's classes, beta, lambda and solver, on the bands as they are unless told otherwise."""
    scale = "linear" if settings.scale == "auto" else settings.scale
    spaces = Spaces(draw_sample(sources), sources, scale, tuning)
    space, shading = spaces.plain, None
    weights = {name: getattr(settings, name) for name in ("beta", "fuzziness")}
    method = replace(PUBLISHED, **{name: x for name, x in weights.items() if x is not None})

    def search(space: Space) -> tuple[EM, Search]:
        least = rounding_variance(space.em.values[:, space.em.valid])
        em = replace(space.em, least_variance=least, method=method)
        return em, entropy_kl(
            FuzzySegmenter(
                em,
                em.values[0] if space.cells or space.kind else space.first_band[0],
                settings.max_iterations,
            ),
            initial_classes=max(settings.initial_classes, 2),
            split_threshold=settings.split_threshold,
            merge_threshold=settings.merge_threshold,
            seed=settings.seed,
        )

    if settings.shading == "on":
        space = spaces.shaded(space, "polynomial")
    if settings.texture == "on":
        space = spaces.textured(space)
    if settings.shading == "on":
        space, shading = fit_fields(spaces, space, search(space)[1].final)
    em, found = search(space)
    cut = make_cut(space, em, found.final, settings, published=True)
    if settings.solver == "mean-field":
        cut = replace(cut, solver="hmrf-fcm")
    if cut.converged:
        reason = "no class is above the split threshold, nor pair below the merge threshold"
        cut = replace(cut, stop_reason=reason)
    moves = [asdict(move) | {"classes": list(move.classes)} for move in found.moves]
    model = _model(sources, space, shading, {len(cut): cut}, settings)
    return replace(model, search=model.search | {"published_moves": moves})


def _model(
    sources: Sequence[Source],
    space: Space,
    shading: Shading | None,
    cuts: Mapping[int, Cut],
    settings: Settings,
) -> Model:
    return Model(
        n_bands=sources[0].n_bands,
        features=space.features,
        texture=space.cells.texture if space.cells else None,
        shading=shading,
        fill=None,
        cuts=cuts,
        n_classes=max(cuts),
        settings=settings,
        zone_labels=None,
        search={"runner_up": None, "margin": None, "scores": [], "moves": []},
    )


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

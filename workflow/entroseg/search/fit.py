"""The default method: choose a feature space, search its class tree, and cut the tree."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from entroseg.errors import InputError
from entroseg.prediction.fitted import Fit, Fitted
from entroseg.prediction.searched import Cut, Searched
from entroseg.prediction.training_range import training_range
from entroseg.sampling.fill import WithoutFill, find_fill
from entroseg.sampling.orientation import upright
from entroseg.sampling.patches import sample_patches
from entroseg.search.candidates import Candidate, refined, score_spaces
from entroseg.search.cuts import LazyCuts, fit_cut
from entroseg.search.spaces import Spaces
from entroseg.search.tuning import Tuning
from entroseg.settings import MAX_CLASSES, Settings
from entroseg.source import Source

# Fill that lies this many deviations from every class gets a label of its own.
_DISTINCT_FILL = 4


def search_classes(sources: Sequence[Source], settings: Settings, tuning: Tuning) -> Fit:
    fill = find_fill(max(sources, key=lambda source: math.prod(source.shape)))
    scenes = sources if fill is None else [WithoutFill(source, fill) for source in sources]
    turn = None
    if len(scenes) == 1:
        scene, turn = upright(scenes[0])
        scenes = [scene]
    spaces = Spaces(sample_patches(scenes), scenes, settings.scale, tuning)
    rivals, scores = score_spaces(spaces, settings)
    best = refined(spaces, rivals[int(np.argmin(scores))])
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

    space = best.space
    texture = space.cells.texture if space.cells else None
    predictor = Searched(
        LazyCuts(range(1, most + 1), cut_at),
        min(wanted, most),
        turn.restored(texture) if turn and texture else texture,
        _record(best, extra) | {"spaces": list(map(_space_record, rivals, scores))},
    )
    means = predictor.cut.classifier.densities.means
    model = Fitted(
        n_bands=sources[0].n_bands,
        features=space.features,
        predictor=predictor,
        settings=settings,
        shading=best.shading,
        fill=fill,
        training_range=training_range(sources, space.features, means, fill),
    )
    # The field of a turned copy lies on other cells than the image's own.
    return model, {} if turn and turn.turns else space.fields


def _side_of(fill: np.ndarray, best: Candidate) -> int:
    """-1 or 1 if the fill is below or above the scene and like none of its classes; otherwise 0."""
    space, labels = best.space, best.space.pixel_labels(best.tree.partition(best.found))
    moments = space.pixels.describe(labels).moments
    offsets = space.features.of(fill[:, None], None).T - moments.means
    spreads = moments.covariances + np.diag(space.pixels.least_variance)
    distances = np.einsum("ka,kab,kb->k", offsets, np.linalg.inv(spreads), offsets)
    if distances.min() < _DISTINCT_FILL**2:
        return 0
    scene = space.first_band[0, labels > 0].mean()
    return 1 if space.features.first_band(fill[:, None]) > scene else -1


def _record(best: Candidate, extra: int) -> dict[str, Any]:
    scores = {count + extra: score for count, score in best.scores.items()}
    found, *others = sorted(scores, key=scores.__getitem__)
    return {
        "found": found,
        "runner_up": others[0] if others else None,
        "margin": scores[others[0]] - scores[found] if others else None,
        "scores": [
            {"classes": count, "gain": scores[min(scores)] - score}
            for count, score in scores.items()
        ],
        "moves": [
            {"move": "merge", "classes": count + extra - 1, "gain": -score}
            for count, score in best.tree.weakest.items()
        ],
    }


def _space_record(rival: Candidate, score: float) -> dict[str, Any]:
    return {
        "scale": "linear" if rival.space.features.log_floor is None else "log",
        "shading": rival.space.kind,
        "texture": rival.space.cells is not None,
        "length": score,
    }

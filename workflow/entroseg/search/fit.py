"""The default method: choose a feature space, search its class tree, and cut the tree."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from entroseg.errors import InputError
from entroseg.prediction.fitted import Fit, Fitted
from entroseg.prediction.searched import Cut, Searched
from entroseg.sampling.orientation import upright
from entroseg.sampling.patches import sample_patches
from entroseg.search.candidates import Candidate, best_of, score_spaces
from entroseg.search.cuts import LazyCuts, fit_cut
from entroseg.search.score import RULED_OUT
from entroseg.search.spaces import Spaces
from entroseg.search.tree import Level
from entroseg.search.tuning import BASELESS, NEARLY_WHITE, Tuning
from entroseg.settings import MAX_CLASSES, Settings
from entroseg.source import Source

# A smaller share of the pixels may be no more than the tail of the noise.
_TAIL = 0.001


def search_classes(sources: Sequence[Source], settings: Settings, tuning: Tuning) -> Fit:
    scenes, turn = sources, None
    if len(scenes) == 1:
        scene, turn = upright(scenes[0])
        scenes = [scene]
    spaces = Spaces(sample_patches(scenes), scenes, settings.scale, tuning)
    rivals, scores = score_spaces(spaces, settings)
    best = best_of(spaces, rivals, scores)
    most = min(best.tree.leaves.n_classes, MAX_CLASSES)
    wanted = best.found if settings.classes == "auto" else settings.classes
    if wanted > most == 1:
        raise InputError(f"{wanted} classes were asked for, but every pixel has the same value.")

    def cut_at(count: int) -> Cut:
        cut, doubts = fit_cut(best, count, settings), _doubts(best, count)
        if count == most < wanted:
            doubts = [f"{wanted} classes were asked for, but the values allow only {most}."]
        return replace(cut, warnings=(*cut.warnings, *doubts))

    space = best.space
    texture = space.cells.texture if space.cells else None
    allowed = [(r, s) for r, s in zip(rivals, scores, strict=True) if s < RULED_OUT / 2]
    predictor = Searched(
        LazyCuts(range(1, most + 1), cut_at),
        min(wanted, most),
        turn.restored(texture) if turn and texture else texture,
        _record(best) | {"spaces": [_space_record(*each) for each in allowed]},
    )
    model = Fitted(
        n_bands=sources[0].n_bands,
        features=space.features,
        predictor=predictor,
        settings=settings,
        shading=best.shading and replace(best.shading, upright=turn is not None),
    )
    return model, {
        n: f.turned_back(turn, sources[n].shape) if turn else f for n, f in space.fields.items()
    }


def _doubts(best: Candidate, count: int) -> list[str]:
    """What speaks against a count that was given."""
    found, level = best.found, best.tree.level(count)
    explained = found == 1 or best.tree.excess(found) < NEARLY_WHITE
    if count > found and (explained or best.split_score(count) < BASELESS):
        return [
            f"The image does not bear {count} classes: the search finds {found}. "
            "Some labels only divide one class by its noise or its shading."
        ]
    if count > 1 and (count != found or best.settings.classes != "auto"):
        finer = [each for k, each in sorted(best.tree.levels.items()) if k > count]
        if share := next(filter(None, (_hidden_share(level, each) for each in finer)), None):
            return [
                f"The {count} classes hide one of {share:.1%} of the pixels, which differs more "
                "from the rest than they do from each other."
            ]
    if 1 < count < found:
        shown, whole = (best.tree.partition(k).moments.between.trace() for k in (count, found))
        if shown < 2 / 3 * whole:
            return [
                f"The {count} classes hide a strong contrast, which lies within one of "
                f"them. The search finds {found}: take those, and merge them with a legend."
            ]
    return []


def _hidden_share(cut: Level, finer: Level) -> float:
    """Of a finer class that lies far outside the cut's classes, and all others. Else 0."""
    moments, nearest = finer.partition.moments, np.full(finer.partition.n_classes, np.inf)
    np.minimum.at(nearest, finer.pairs.classes, finer.pairs.contrast[:, None])
    kept = ((moments.means[:, None] - cut.partition.moments.means) ** 2).sum(axis=2)
    apart = np.minimum(nearest, kept.min(axis=1)) * (moments.shares > _TAIL)
    spreads = np.trace(cut.partition.moments.covariances, axis1=1, axis2=2)
    shown = max(cut.pairs.contrast.max(), spreads.max())
    return float(moments.shares[apart.argmax()]) if apart.max() > 4 * shown else 0


def _record(best: Candidate) -> dict[str, Any]:
    scores = best.scores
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
            {"move": "merge", "classes": count - 1, "gain": -best.split_score(count)}
            for count in best.tree.levels
            if count > 1
        ],
    }


def _space_record(rival: Candidate, score: float) -> dict[str, Any]:
    return {
        "scale": "linear" if rival.space.features.log_floor is None else "log",
        "shading": rival.space.kind,
        "texture": rival.space.cells is not None,
        "length": score,
    }

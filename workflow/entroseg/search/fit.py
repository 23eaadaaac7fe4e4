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
from entroseg.search.candidates import Candidate, refined, score_spaces
from entroseg.search.cuts import LazyCuts, fit_cut
from entroseg.search.spaces import Spaces
from entroseg.search.tuning import Tuning
from entroseg.settings import MAX_CLASSES, Settings
from entroseg.source import Source


def search_classes(sources: Sequence[Source], settings: Settings, tuning: Tuning) -> Fit:
    scenes, turn = sources, None
    if len(scenes) == 1:
        scene, turn = upright(scenes[0])
        scenes = [scene]
    spaces = Spaces(sample_patches(scenes), scenes, settings.scale, tuning)
    rivals, scores = score_spaces(spaces, settings)
    best = refined(spaces, rivals[int(np.argmin(scores))])
    most = min(best.tree.leaves.n_classes, MAX_CLASSES)
    wanted = best.found if settings.classes == "auto" else settings.classes
    if wanted > most == 1:
        raise InputError(f"{wanted} classes were asked for, but every pixel has the same value.")

    def cut_at(count: int) -> Cut:
        cut = fit_cut(best, count, settings)
        if count == most < wanted:
            short = f"{wanted} classes were asked for, but the values allow only {most}."
            cut = replace(cut, warnings=(*cut.warnings, short))
        return cut

    space = best.space
    texture = space.cells.texture if space.cells else None
    predictor = Searched(
        LazyCuts(range(1, most + 1), cut_at),
        min(wanted, most),
        turn.restored(texture) if turn and texture else texture,
        _record(best) | {"spaces": list(map(_space_record, rivals, scores))},
    )
    model = Fitted(
        n_bands=sources[0].n_bands,
        features=space.features,
        predictor=predictor,
        settings=settings,
        shading=best.shading,
    )
    # The field of a turned copy lies on other cells than the image's own.
    return model, {} if turn and turn.turns else space.fields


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
            {"move": "merge", "classes": count - 1, "gain": -score}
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

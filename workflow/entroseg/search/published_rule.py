"""A model whose number of classes is found by Zhao's rule, in place of the class tree."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from entroseg.features.noise import rounding_variance
from entroseg.mixture.em import EM
from entroseg.prediction.fitted import Fit, Fitted
from entroseg.prediction.searched import Searched
from entroseg.published.entropy_kl import Search, entropy_kl
from entroseg.published.segmenter import PUBLISHED, FuzzySegmenter
from entroseg.sampling.patches import sample_patches
from entroseg.search.candidates import fit_fields
from entroseg.search.cuts import make_cut
from entroseg.search.spaces import Space, Spaces
from entroseg.search.tuning import Tuning
from entroseg.settings import Settings
from entroseg.source import Source


def search_by_entropy_kl(sources: Sequence[Source], settings: Settings, tuning: Tuning) -> Fit:
    """Zhao's classes, beta, lambda and solver, on the bands as they are unless told otherwise."""
    scale = "linear" if settings.scale == "auto" else settings.scale
    spaces = Spaces(sample_patches(sources), sources, scale, tuning)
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
    texture = space.cells.texture if space.cells else None
    model = Fitted(
        n_bands=sources[0].n_bands,
        features=space.features,
        predictor=Searched({len(cut): cut}, len(cut), texture, {"published_moves": moves}),
        settings=settings,
        shading=shading,
    )
    return model, space.fields

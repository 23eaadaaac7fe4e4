"""From one image or a batch, of any size, to a model."""

from collections.abc import Sequence

from entroseg.errors import InputError
from entroseg.fitting.model import Model
from entroseg.prediction.fitted import Fit
from entroseg.search.fit import search_classes
from entroseg.search.published_rule import search_by_entropy_kl
from entroseg.search.tuning import TUNED, Tuning
from entroseg.settings import Settings
from entroseg.source import Source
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
    return Model.of(fit_sources(sources, settings, zones or (), tuning)[0])


def fit_sources(
    sources: Sequence[Source],
    settings: Settings,
    zones: Sequence[Source | None],
    tuning: Tuning = TUNED,
) -> Fit:
    _check_alike(sources)
    if any(zone is not None for zone in zones):
        return train(sources, zones, settings)
    if settings.rule == "entropy-kl" and settings.classes == "auto":
        return search_by_entropy_kl(sources, settings, tuning)
    return search_classes(sources, settings, tuning)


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

"""From a level of the tree to the classifier that labels the whole image."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from entroseg.mixture.em import EM, Partition
from entroseg.models.classifier import Classifier
from entroseg.models.densities import Densities
from entroseg.models.histograms import with_histograms
from entroseg.models.moments import Moments, class_moments
from entroseg.prediction.searched import Cut
from entroseg.published.segmenter import PUBLISHED
from entroseg.search.candidates import Candidate
from entroseg.search.spaces import Space
from entroseg.search.tuning import BASELESS, CHANCE, POOLING, RIM_MARGIN, VOLUME_POWER
from entroseg.settings import Settings
from entroseg.solvers.mean_field import suitable_depth

_MIN_VARIANCE = 1e-3
# Refitting more classes than this, and than were found, changes little.
_REFITTED = 4


class LazyCuts(Mapping[int, Cut]):
    """Fits each cut when it is first asked for: most results use only one."""

    def __init__(self, counts: Iterable[int], make: Callable[[int], Cut]) -> None:
        self._counts, self._make = list(counts), cache(make)

    def __getitem__(self, count: int) -> Cut:
        if count not in self:
            raise KeyError(count)
        return self._make(count)

    def __contains__(self, count: object) -> bool:
        return count in self._counts

    def __iter__(self) -> Iterator[int]:
        return iter(self._counts)

    def __len__(self) -> int:
        return len(self._counts)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def fit_cut(candidate: Candidate, count: int, settings: Settings) -> Cut:
    return make_cut(candidate.space, *fit_level(candidate, count, settings), settings)


def fit_level(candidate: Candidate, count: int, settings: Settings) -> tuple[EM, Partition]:
    """Run EM under the level's own beta until the classes converge.

    A cut far beyond the count found stays as the tree has it, as does one that splits a single
    class: its halves would keep exchanging pixels.
    """
    partition, most = candidate.tree.partition(count), max(candidate.found, _REFITTED)
    em = candidate.space.em
    if not candidate.space.cells:
        em = _as_set(candidate, min(count, most), settings)
    if count > most or (count > candidate.found and candidate.split_score(count) < BASELESS):
        return em, replace(partition, converged=True)
    return _refitted(em, partition, settings)


def _refitted(em: EM, partition: Partition, settings: Settings) -> tuple[EM, Partition]:
    """A class that the prior would erase is kept, under a weaker one."""
    if partition.n_classes == 1:
        return em, replace(partition, converged=True)
    for share in (1, 1 / 2, 0) if settings.beta is None else (1,):
        weaker = em.using(beta=share * em.method.beta)
        if (
            fitted := weaker.fit(partition, settings.max_iterations)
        ).n_classes == partition.n_classes:
            return weaker, fitted
    return weaker, weaker.fit(partition, settings.max_iterations, keep=True)


def _as_set(candidate: Candidate, count: int, settings: Settings) -> EM:
    """With the user's beta, lambda and solver, and otherwise the beta that these classes need."""
    em = candidate.space.em
    beta = candidate.beta(count) if settings.beta is None else settings.beta
    em = em.using(
        beta=beta,
        fuzziness=settings.fuzziness or em.method.fuzziness,
        # Ink varies more than paper, and would take the rims.
        pooling=POOLING * (candidate.space.kind == "median"),
        # Most voxels of a folded tissue lie on a gradient, and would go to its neighbours.
        partial_volume=candidate.space.beta_factor**VOLUME_POWER,
    )
    if settings.solver != "hmrf-fcm":
        return em
    return replace(em, method=replace(PUBLISHED, beta=beta, fuzziness=em.method.fuzziness))


def make_cut(
    space: Space, em: EM, partition: Partition, settings: Settings, *, published: bool = False
) -> Cut:
    """Carry classes from the sample to the image's own grid, in the order of their labels."""
    labels, pixels, moments = space.pixel_labels(partition), em, partition.moments
    cells = second_differences = None
    if space.cells is not None:
        cells, pixels = em.classifier(moments), space.pixels
        # They overlap less than cells do.
        second_differences = _difference_classes(
            space.cells.second_differences(), labels, len(cells), cells.fuzziness / 2
        )
        moments = _or_united(class_moments(pixels.values, labels, len(cells)))
        beta = pixels.method.beta if settings.beta is None else settings.beta
        pixels = pixels.using(beta=beta)
    classifier = pixels.classifier(moments)
    if settings.class_model == "histogram":
        densities = with_histograms(classifier.densities, pixels.values[0], labels)
        classifier = replace(classifier, densities=densities)
    beta, fuzziness = classifier.beta, classifier.fuzziness
    if not published:
        beta, fuzziness = beta * space.beta_factor, fuzziness * space.fuzziness_factor
    classifier = replace(
        classifier,
        beta=beta if settings.beta is None else settings.beta,
        fuzziness=settings.fuzziness or fuzziness,
        depth=min(suitable_depth(classifier.beta), 1 if cells else 2),
    )
    order = label_order(space, labels, len(classifier))
    capped = f"The fit did not converge within `max_iterations` ({settings.max_iterations})."
    return Cut(
        classifier=classifier[order],
        cells=cells and cells[order],
        fill_label=None,
        solver=settings.solver,
        converged=partition.converged,
        stop_reason=_stop_reason(partition),
        warnings=() if partition.converged else (capped,),
        second_differences=second_differences and second_differences[order],
        rim_margin=None if published or cells else RIM_MARGIN,
    )


def _stop_reason(partition: Partition) -> str:
    if not partition.converged:
        return "the classes were still moving at the iteration cap"
    return "the classes stopped moving" if partition.iterations else "the cut needed no refit"


def _difference_classes(
    responses: np.ndarray, labels: np.ndarray, count: int, fuzziness: float
) -> Classifier:
    """Each class's distribution of second differences."""
    known = np.isfinite(responses).all(axis=0)
    moments = _or_united(class_moments(np.nan_to_num(responses), labels * known, count))
    covariances = np.nan_to_num(moments.covariances) + _MIN_VARIANCE * np.eye(len(responses))
    return Classifier(Densities(np.zeros_like(moments.means), covariances), fuzziness, 0.0, 0)


def _or_united(moments: Moments) -> Moments:
    """A class of cells that holds none of the sample's pixels looks like all of them."""
    if moments.sizes.all():
        return moments
    empty = np.where(moments.sizes > 0, np.arange(len(moments)), len(moments))
    return (moments + moments.united())[empty]


def label_order(space: Space, labels: np.ndarray, count: int) -> list[int]:
    """By ascending mean, and by spread among means that differ by no more than chance."""
    first_band = _or_united(class_moments(space.first_band, labels, count))
    means, variances = first_band.means[:, 0], first_band.covariances[:, 0, 0]
    order = np.argsort(means, kind="stable")
    errors = (variances / first_band.sizes)[order]
    apart = np.diff(means[order]) > CHANCE * np.sqrt(errors[1:] + errors[:-1])
    return order[np.lexsort((variances[order], np.cumsum([0, *apart])))].tolist()

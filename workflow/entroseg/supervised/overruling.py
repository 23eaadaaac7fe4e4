"""Zones that correct a model which kept no examples: one more classifier overrules it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from entroseg.adaptation.blocks import sample_blocks
from entroseg.errors import InputError
from entroseg.memo import remembered
from entroseg.models.potts import relative_weights
from entroseg.prediction.corrected import MAX_CORRECTIONS, Corrected, Correction
from entroseg.prediction.feature_image import FeatureImage
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.predictor import Predictor
from entroseg.settings import Settings
from entroseg.supervised.annotations import Annotations, Examples
from entroseg.supervised.learner import folds_of, learn, suitable_beta
from entroseg.supervised.prior import with_prior
from entroseg.supervised.training_set import TrainingSet, choose_context, gather, training_features
from entroseg.supervised.tuning import EXCESS, PLAINLY, UNLIKE


class Paint(NamedTuple):
    """Classes are numbered by their place in the model, from 1."""

    annotations: Annotations
    marked: Examples
    others: Examples
    """Unpainted pixels, as the model labels them."""
    before: np.ndarray
    """The model's class under each marked pixel."""
    moves: list[tuple[int, int]]


def with_correction(
    model: Fitted, base: Predictor, paint: Paint, identity: str, n_classes: int
) -> Corrected:
    """The last correction is learnt again with the new paint, so labelling gets no slower."""
    earlier, last = tuple[Correction, ...](), None
    if isinstance(base, Corrected):
        earlier, base = base.corrections, base.base
    if earlier and earlier[-1].examples:
        earlier, last = earlier[:-1], earlier[-1]
    if len(earlier) >= MAX_CORRECTIONS:
        raise InputError(f"The model has {MAX_CORRECTIONS} corrections already. Train a new one.")
    correction = _correction(paint, last, identity, model.settings)
    labels, groups = model.labels, model.class_table.groups
    # A move from a class is one from all that the legend merges with it.
    moves = {(labels.index(e.label), to) for at, to in correction.moves for e in groups[labels[at]]}
    for origin, between in last.moves if last else ():
        moves |= {(origin, between), *((origin, to) for at, to in moves if at == between)}
    correction = replace(correction, moves=tuple(sorted((a, b) for a, b in moves if a != b)))
    return Corrected(base, (*earlier, correction), n_classes, model.predictor.ending.warnings)


def _correction(
    paint: Paint, last: Correction | None, identity: str, settings: Settings
) -> Correction:
    annotations, marked, moves, source = (
        paint.annotations,
        paint.marked,
        paint.moves,
        paint.annotations.sources[0],
    )
    examples, before = marked + paint.others, np.r_[paint.before, paint.others.numbers]
    is_painted = np.arange(len(before)) < len(marked.numbers)
    involved = np.isin(
        examples.numbers - 1, [*np.ravel(moves) - 1, *(last.classes if last else ())]
    )
    examples, before, is_painted = examples[involved], before[involved], is_painted[involved]
    if last:
        features, context = last.features, last.pixel_classifier.context
    else:
        features = training_features(annotations, [sample_blocks(source)], settings.scale)
        context = choose_context(source, settings)
    labels, images = examples.numbers - 1, {0: FeatureImage(source, features)}
    training, thinned = gather(annotations, examples, labels, context, images)
    kept = np.ones(len(labels), bool)
    for origin, target in moves:
        wrong = (before == origin) & (examples.numbers == target)
        suspects = ~is_painted & (examples.numbers == origin)
        if suspects.any() and wrong.sum() >= 5:
            right = is_painted & (before == origin) & (examples.numbers == origin)
            some = wrong | right | suspects
            pair = replace(training, labels=wrong.astype(int))[some]
            kept[suspects] &= ~_alike(pair, right[some], suspects[some], settings)
    training = replace(training, importance=is_painted.astype(float))[kept]
    if last and last.examples:
        old = TrainingSet.restored(last.examples, context, len(features))
        old = replace(
            old, labels=np.take(last.classes, old.labels), importance=old.importance.round()
        )
        # Unpainted examples of a class that is now painted over may teach the same mistake.
        is_origin = np.isin(old.labels + 1, [origin for origin, _ in moves])
        old = old[(old.importance > 0) | ~is_origin | ~np.isin(old.labels, training.labels)]
        training += old
    classes, places = np.unique(training.labels, return_inverse=True)
    # In the kept examples, importance marks the painted ones, which are kept first.
    training, is_painted = replace(training, labels=places), training.importance > 0
    remembered = training.kept(
        {0: identity}, np.random.default_rng(0).random(len(places)) / (1 + 20 * is_painted)
    )
    chosen = np.repeat(np.arange(len(places)), _repeats(is_painted, places))
    classifier = learn(replace(training[chosen], importance=np.ones(len(chosen))), settings)[0]
    sizes = np.bincount(marked.numbers - 1, minlength=classes.max() + 1)[classes]
    sizes = np.where(sizes, sizes, sizes[sizes > 0].mean())
    weights = relative_weights(source.spacing, source.shape)
    return Correction(
        features,
        with_prior(classifier, sizes, thinned),
        suitable_beta(classifier, weights),
        tuple(classes.tolist()),
        tuple((origin - 1, target - 1) for origin, target in moves),
        remembered,
        1 + (last.rounds if last else 0),
    )


def _repeats(is_painted: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How often to take each example, so that a class's paint weighs as much as its rest."""
    painted, rest = (np.bincount(labels, each) for each in (is_painted, ~is_painted))
    factors = np.maximum(rest // np.maximum(painted, 1), 1).astype(int)
    return np.where(is_painted, factors[labels], 1)


@remembered
def _alike(
    pair: TrainingSet, right: np.ndarray, unpainted: np.ndarray, settings: Settings
) -> np.ndarray:
    """Which of the `unpainted` examples share the mistake of those that have label 1.

    Half of those that do score above the median of painted pixels that were left out of training.
    That gives their number, as in Elkan and Noto's learning from positive and unlabelled examples.
    Pixels that are painted and `right` show how many score as high by chance.
    """
    folds, positive = folds_of(pair.labels, pair.sites) % 2, pair.labels == 1
    if any(len(np.unique(pair.labels[folds == fold])) < 2 for fold in (0, 1)):
        return np.zeros(unpainted.sum(), bool)
    scores, by_values = np.zeros((2, len(folds)))
    for fold in (0, 1):
        classifier, out = learn(pair[np.flatnonzero(folds != fold)], settings)[0], folds == fold
        fine, coarse = pair[np.flatnonzero(out)].planes
        scores[out] = np.subtract(*classifier.costs(fine, coarse))
        by_values[out] = np.subtract(*classifier.mixtures.costs(fine))
    # Where the values part the class in two plain groups, no estimate is needed.
    below = np.quantile(by_values[positive], 0.01) - by_values[unpainted]
    unlike = below > PLAINLY
    if unlike.mean() > max(UNLIKE, 4 * np.mean((below > 0) & ~unlike)):
        return ~unlike
    others, high = scores[unpainted], scores >= np.median(scores[positive])
    chance = high[right].mean() if right.any() else 0
    share = max(high[unpainted].mean() - chance, 0) / max(0.5 - chance, 0.1)
    return others >= np.quantile(others, max(1 - EXCESS * share, 0))

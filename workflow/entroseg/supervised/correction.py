"""Zones that correct a model. What they do not contradict stays as it was."""

from dataclasses import replace

import numpy as np

from entroseg.classes.table import MAX_LABEL, ClassTable
from entroseg.compiled.threads import map_threads
from entroseg.errors import InputError
from entroseg.models.potts import relative_weights
from entroseg.prediction.corrected import MAX_CORRECTIONS, Corrected, Correction
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.labelling import Labelling
from entroseg.settings import MAX_CLASSES, Settings
from entroseg.source import Source, as_volume, read_marks
from entroseg.supervised.annotations import Annotations, Examples, examples_of
from entroseg.supervised.learner import TrainingSet, folds_of, learn, suitable_beta
from entroseg.supervised.prior import with_prior
from entroseg.supervised.training_set import choose_context, gather, training_features

# Paint over another class is ignored as a slip if it is under both this share and this count.
_SLIP, _SLIP_PIXELS = 0.05, 10
# The examples of each class that stand for what the model did before.
_KEPT = 500
# The paint weighs as much as the rest of its class, and its mistakes this much of the rest.
_MISTAKES = 1 / 3
# More suspects are dropped than seem mistaken: a few that stay would teach the mistake again.
_EXCESS = 1.5
# The values alone pick suspects out if they pick under this share, or part right from wrong.
_TELLING = 0.5


def corrected(labelling: Labelling, zones: Source) -> Fitted:
    """The model with one more `Correction`, which is learnt on the image that it labels."""
    model, annotations = labelling.model, Annotations([labelling.source], [zones])
    numbers = _numbers(model, annotations)
    marked, others, before = _examples(labelling, annotations, zones, numbers)
    base, corrections = model.predictor.pruned(), tuple[Correction, ...]()
    if isinstance(base, Corrected):
        corrections, base = base.corrections, base.base
    if moves := _moves(before, marked.numbers):
        correction = _correction(annotations, marked, others, before, moves, model.settings)
        corrections += (_with_merged(correction, model),)
    if len(corrections) > MAX_CORRECTIONS:
        raise InputError(f"The model has {MAX_CORRECTIONS} corrections already. Train a new one.")
    return replace(
        model,
        predictor=Corrected(base, corrections, len(numbers), model.predictor.ending.warnings),
        settings=replace(model.settings, classes="auto"),
        classes=ClassTable.of(numbers, model.class_table).as_zones(),
        training_range=model.training_range and model.training_range.including(marked.pixels),
    )


def _numbers(model: Fitted, annotations: Annotations) -> tuple[int, ...]:
    """Of the model's classes, and then of those that the zones add."""
    known = model.labels
    numbers = (*known, *sorted(set(annotations.sizes) - set(known)))
    if max(numbers) > MAX_LABEL:
        raise InputError(f"Training zone {max(numbers)} is no label: those end at {MAX_LABEL}.")
    if len(numbers) > MAX_CLASSES:
        raise InputError(
            f"The zones bring the model to {len(numbers)} classes, over {MAX_CLASSES}."
        )
    return numbers


def _examples(
    labelling: Labelling,
    annotations: Annotations,
    zones: Source,
    numbers: tuple[int, ...],
) -> tuple[Examples, Examples, np.ndarray]:
    """Annotations pixels; unpainted ones as the model labels them; and its classes under the paint.

    All are numbered by the class's place in the model, from 1, after the legend's merges.
    """
    model, source = labelling.model, labelling.source
    marked, merged = annotations.examples, model.class_table.lookup
    places = np.zeros(MAX_LABEL + 1, np.uint8)
    places[list(model.labels)] = np.arange(1, model.n_classes + 1)
    places = places[merged]
    place_of = dict(zip(numbers, range(1, len(numbers) + 1), strict=True))
    place_of |= dict(zip(numbers, places[list(model.labels)].tolist(), strict=False))
    before = np.zeros(len(marked.numbers), int)

    def label(tile: int) -> Examples:
        window, own = annotations.tiles[tile][1], marked.tiles == tile
        classes = places[labelling.labels(window)]
        before[own] = as_volume(classes)[*marked.sites[:, own]]
        unpainted = classes * (read_marks(zones, window) == 0)
        return examples_of(unpainted, source.read(window)[0], tile, _KEPT)

    first, *rest = map_threads(label, range(len(annotations.tiles)))
    for examples in rest:
        first = (first + examples).thinned(_KEPT)
    meant = np.array([place_of[number] for number in marked.numbers.tolist()])
    return replace(marked, numbers=meant), first, before


def _moves(before: np.ndarray, meant: np.ndarray) -> list[tuple[int, int]]:
    """The pairs of a class that the model gives and one that is painted over it."""
    moves = []
    for target in np.unique(meant).tolist():
        counts = np.bincount(before[meant == target])
        enough = counts >= min(_SLIP * counts.sum(), _SLIP_PIXELS, counts.max())
        moves += [(at, target) for at in np.flatnonzero(enough).tolist() if at != target]
    return moves


def _correction(
    annotations: Annotations,
    marked: Examples,
    others: Examples,
    before: np.ndarray,
    moves: list[tuple[int, int]],
    settings: Settings,
) -> Correction:
    examples = marked + others
    before = np.concatenate([before, others.numbers])
    is_painted = np.arange(len(before)) < len(marked.numbers)
    involved = np.isin(examples.numbers, moves)
    examples, before, is_painted = examples[involved], before[involved], is_painted[involved]
    classes, labels = np.unique(examples.numbers, return_inverse=True)
    features = training_features(annotations, examples, settings.scale)
    context = choose_context(annotations.sources[0], settings)
    training, thinned = gather(annotations, examples, labels, context, features, {})
    kept = np.ones(len(labels), bool)
    for origin, target in moves:
        wrong = (before == origin) & (examples.numbers == target)
        suspects = ~is_painted & (examples.numbers == origin)
        if suspects.any() and wrong.sum() >= 5:
            right = is_painted & (before == origin) & (examples.numbers == origin)
            kept[suspects] &= ~_alike(training, wrong, right, suspects, settings)
    repeats = _repeated(kept.astype(int), is_painted, labels, 1)
    repeats = _repeated(repeats, before != examples.numbers, labels, _MISTAKES)
    chosen = np.repeat(np.arange(len(labels)), repeats)
    classes, labels = np.unique(examples.numbers[chosen], return_inverse=True)
    classifier, error = learn(replace(training[chosen], labels=labels), settings)
    sizes = np.bincount(marked.numbers, minlength=classes.max() + 1)[classes]
    weights = relative_weights(annotations.sources[0].spacing, annotations.sources[0].shape)
    classifier = with_prior(
        classifier, np.where(sizes, sizes, sizes[sizes > 0].mean()), thinned, weights
    )
    return Correction(
        features,
        classifier,
        suitable_beta(error, weights),
        tuple((classes - 1).tolist()),
        tuple((origin - 1, target - 1) for origin, target in moves),
    )


def _repeated(
    repeats: np.ndarray, part: np.ndarray, labels: np.ndarray, ratio: float
) -> np.ndarray:
    """With `part` of each class repeated until it weighs `ratio` times as much as the rest."""
    own, rest = (np.bincount(labels, repeats * each) for each in (part, ~part))
    factors = np.maximum(ratio * rest // np.maximum(own, 1), 1).astype(int)
    return np.where(part, repeats * factors[labels], repeats)


def _with_merged(correction: Correction, model: Fitted) -> Correction:
    """A move from a class is one from all that the legend merges with it."""
    labels, groups = model.labels, model.class_table.groups
    moves = [(labels.index(e.label), to) for at, to in correction.moves for e in groups[labels[at]]]
    return replace(correction, moves=tuple(moves))


def _alike(
    training: TrainingSet,
    wrong: np.ndarray,
    right: np.ndarray,
    suspects: np.ndarray,
    settings: Settings,
) -> np.ndarray:
    """Which of the unpainted `suspects` share the mistake of the pixels that are painted `wrong`.

    Half of those that do score above the median of painted pixels that were left out of training.
    That gives their number, as in Elkan and Noto's learning from positive and unlabelled examples.
    Pixels that are painted and `right` show how many score as high by chance.
    """
    chosen = np.flatnonzero(wrong | right | suspects)
    pair = replace(training, labels=wrong.astype(int))[chosen]
    right, unpainted = right[chosen], suspects[chosen]
    folds, positive = folds_of(pair.labels, pair.places) % 2, pair.labels == 1
    if any(len(np.unique(pair.labels[folds == fold])) < 2 for fold in (0, 1)):
        return np.zeros(suspects.sum(), bool)
    scores = np.zeros((2, len(folds)))
    for fold in (0, 1):
        classifier = learn(pair[np.flatnonzero(folds != fold)], settings)[0]
        fine, coarse = pair[np.flatnonzero(folds == fold)].planes
        both = classifier.costs(fine, coarse), classifier.mixtures.costs(fine)
        scores[:, folds == fold] = [costs[0] - costs[1] for costs in both]

    def likeliest(scores: np.ndarray) -> np.ndarray:
        others, high = scores[unpainted], scores >= np.median(scores[positive])
        chance = high[right].mean() if right.any() else 0
        share = max(high[unpainted].mean() - chance, 0) / max(0.5 - chance, 0.1)
        return others >= np.quantile(others, max(1 - _EXCESS * share, 0))

    # The surroundings tell even like places apart. The values do not, but may tell nothing at all.
    by_all, by_values = map(likeliest, scores)
    apart = right.any() and np.quantile(scores[1, right], 0.95) < np.quantile(
        scores[1, positive], 0.05
    )
    return by_all | by_values if apart or by_values.mean() < _TELLING else by_all

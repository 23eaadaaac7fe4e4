"""Zones that correct a supervised model, which learns again from its kept examples and the new."""

from dataclasses import replace

import numpy as np

from entroseg.models.logistic import Linear
from entroseg.models.pixel_classifier import PixelClassifier
from entroseg.models.potts import relative_weights
from entroseg.prediction.feature_image import FeatureImage
from entroseg.prediction.kept_examples import KeptExamples
from entroseg.prediction.supervised import Supervised
from entroseg.settings import Settings
from entroseg.supervised.annotations import Annotations, Examples
from entroseg.supervised.learner import learn, relearn
from entroseg.supervised.prior import with_prior
from entroseg.supervised.training_set import TrainingSet, gather, squares_of
from entroseg.supervised.tuning import IMPORTANCE_SIDE
from entroseg.supervised.votes import local_votes


def retrained(
    model: Supervised,
    image: FeatureImage,
    annotations: Annotations,
    marked: Examples,
    settings: Settings,
) -> Supervised:
    """Only painted classes are learnt anew. `marked` is numbered by their places, from 1."""
    assert model.examples is not None
    classifier, error = model.pixel_classifier, model.error
    new, thinned = gather(annotations, marked, marked.numbers - 1, classifier.context, {0: image})
    training, is_new, identities = joined(model.examples, new, image.identity)
    importance = np.maximum(training.weighted(thinned).importance, training.importance * ~is_new)
    training = replace(training, importance=importance)
    weights = relative_weights(image.source.spacing, image.source.shape)
    is_held = ~np.isin(range(training.classes), new.labels)
    old, is_known = classifier, image.identity in model.examples.images
    if is_held.any():
        classifier = _damped(old, relearn(old, training, is_held, settings), is_known)
        votes = local_votes(training[is_new], classifier, identities, weights)
        for identity, earlier in model.local_votes.items():
            votes[identity] = earlier.joined(votes.get(identity), len(classifier))
    else:
        classifier, measured = learn(training, settings, old.mixtures)
        classifier = _damped(old, classifier, is_known)
        classifier = with_prior(classifier, np.bincount(training.labels), thinned)
        error, votes = measured._asdict(), local_votes(training, classifier, identities, weights)
    return replace(
        model,
        pixel_classifier=classifier,
        error=error,
        coarser=model.coarser if len(classifier) == len(model) else (),
        examples=training.kept(identities, _lots(training)),
        local_votes=votes,
        corrections=model.corrections + 1,
    )


def _damped(old: PixelClassifier, new: PixelClassifier, is_known: bool) -> PixelClassifier:
    """Halfway to the new one, on an image that was painted before.

    Strokes on its mistakes lie where the classes are hardest to part, so a whole step overshoots.
    """
    if not is_known or len(new) != len(old):
        return new
    (a,), (b,) = old.regressions, new.regressions
    regression = Linear((a.weights + b.weights) / 2, (a.offsets + b.offsets) / 2)
    votes = np.mean([old.votes, new.votes], axis=0)
    return replace(new, regressions=(regression,), votes=tuple(votes.tolist()))


def joined(
    kept: KeptExamples, new: TrainingSet, identity: str
) -> tuple[TrainingSet, np.ndarray, dict[int, str]]:
    """The old examples, less those that were painted again, and the new ones of this image.

    Also which are new, and the identity of each image.
    """
    old = TrainingSet.restored(kept, new.context, new.features)
    images = kept.images if identity and identity in kept.images else (*kept.images, identity)
    number = len(images) - 1 - images[::-1].index(identity)
    new = replace(new, sites=np.vstack([np.full(len(new.labels), number), new.sites[1:]]))
    painted = set(map(tuple, new.sites.T.tolist()))
    stays = np.array([site not in painted for site in kept.places])
    stays |= ~np.isin(old.labels, np.r_[old.labels[stays], new.labels])  # No class is left empty.
    is_new = np.arange(stays.sum() + len(new.labels)) >= stays.sum()
    return old[stays] + new, is_new, dict(enumerate(images))


def _lots(training: TrainingSet) -> np.ndarray:
    """Low in squares that hold few examples, so that thinning loses no stroke."""
    squares = squares_of(training.labels, training.sites, IMPORTANCE_SIDE)
    return np.random.default_rng(0).random(len(squares)) * np.bincount(squares)[squares]

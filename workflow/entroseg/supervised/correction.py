"""Zones that correct a model. What they do not contradict stays as it was."""

from dataclasses import replace

import numpy as np

from entroseg.adaptation.blocks import Blocks
from entroseg.adaptation.exposure import Exposure
from entroseg.classes.table import MAX_LABEL, ClassTable
from entroseg.compiled.threads import map_threads
from entroseg.errors import InputError
from entroseg.memo import remembered
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.labelling import Labelling
from entroseg.prediction.supervised import Supervised
from entroseg.settings import MAX_CLASSES
from entroseg.source import Source, Window, as_volume, read_marks
from entroseg.supervised.annotations import Annotations, Examples, examples_of
from entroseg.supervised.overruling import Paint, with_correction
from entroseg.supervised.retraining import retrained
from entroseg.supervised.slips import slips
from entroseg.tiles import corner

# The examples of each class that stand for what the model did before.
_KEPT = 500


def corrected(labelling: Labelling, zones: Source, blocks: Blocks) -> Fitted:
    """The model, corrected on the image that it labels. `blocks` are a sample of that."""
    model, image = labelling.model, labelling.image
    annotations = Annotations([image.source], [zones], model.labels)
    numbers = _numbers(model, annotations)
    predictor, reference = model.predictor.pruned(), model.reference
    marked, others, before = _examples(labelling, annotations, zones, numbers)
    meant = ~slips(marked, annotations.sites(marked)[1:], before, others)
    marked, before = marked[meant], before[meant]
    if moves := _moves(before, marked.numbers):
        if isinstance(predictor, Supervised) and predictor.can_retrain_on(image):
            predictor = retrained(predictor, image, annotations, marked, model.settings)
        else:
            paint = Paint(annotations, marked, others, before, moves)
            predictor = with_correction(model, predictor, paint, image.identity, len(numbers))
    if reference:
        exposure = labelling.adaptation.exposure or Exposure.unchanged(model.n_bands)
        reference = reference.with_image(blocks, exposure).with_values(marked.pixels)
    return replace(
        model,
        predictor=predictor,
        settings=replace(model.settings, classes="auto"),
        classes=ClassTable.of(numbers, model.class_table).as_zones(),
        training_range=model.training_range and model.training_range.including(marked.pixels),
        reference=reference,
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
    """Painted pixels; unpainted ones as the model labels them; and its classes under the paint.

    All are numbered by the class's place in the model, from 1, after the legend's merges.
    """
    model = labelling.model
    plain = replace(labelling, model=replace(model, predictor=model.predictor.pruned()))
    marked, merged = annotations.examples, model.class_table.lookup
    places = np.zeros(MAX_LABEL + 1, np.uint8)
    places[list(model.labels)] = np.arange(1, model.n_classes + 1)
    places = places[merged]
    place_of = dict(zip(numbers, range(1, len(numbers) + 1), strict=True))
    place_of |= dict(zip(numbers, places[list(model.labels)].tolist(), strict=False))
    before = np.zeros(len(marked.numbers), int)

    def label(tile: int) -> Examples:
        whole = annotations.tiles[tile][1]
        window = whole if tile in annotations.whole else annotations.around(tile, marked)
        classes, some = _as_labelled(plain, window, places)
        before[marked.tiles == tile] = classes[*annotations.within(window, tile, marked)]
        some = some[as_volume(read_marks(zones, window))[*some.sites] == 0]
        some = replace(some, tiles=np.full_like(some.tiles, tile))
        return some.moved(np.subtract(corner(window), corner(whole)))

    first, *rest = map_threads(label, np.unique(marked.tiles).tolist())
    for examples in rest:
        first = (first + examples).thinned(_KEPT)
    meant = np.array([place_of[number] for number in marked.numbers.tolist()])
    return replace(marked, numbers=meant), first, before


@remembered
def _as_labelled(
    labelling: Labelling, window: Window, places: np.ndarray
) -> tuple[np.ndarray, Examples]:
    """The classes of a window as (z, y, x), and examples of them. No stroke changes either."""
    classes, source = places[labelling.labels(window)], labelling.image.source
    seed = int(np.ravel_multi_index(corner(window), source.shape))
    return as_volume(classes), examples_of(classes, source.read(window)[0], seed, _KEPT)


def _moves(before: np.ndarray, meant: np.ndarray) -> list[tuple[int, int]]:
    """The pairs of a class that the model gives and one that is painted over it."""
    pairs = np.unique([meant, before], axis=1).T.tolist()
    return [(origin, target) for target, origin in pairs if origin != target]

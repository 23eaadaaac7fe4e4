"""A stroke that strays from its class, when it corrects a model."""

import numpy as np

import entroseg


def corrected(image, columns):
    paint = np.zeros(image.shape, np.uint8)
    paint[30:33, columns] = 1
    model = entroseg.segment(image, 2).model
    return model.apply(image).labels, model.apply(image, zones=paint).labels, paint > 0


def halves():
    return np.repeat([60.0, 180], 64) + np.random.default_rng(0).normal(0, 8, (96, 128))


def test_a_stroke_that_runs_past_its_border_moves_nothing_else():
    before, after, painted = corrected(halves(), np.s_[40:72])
    assert np.sum((before != after) & ~painted) < 10


def test_it_counts_where_it_runs_onto_other_values_than_those_of_the_class():
    image = halves()
    image[20:45, 64:72] = image[70:80, 100:110] = 135
    before, after, _ = corrected(
        image + np.random.default_rng(1).normal(0, 4, (96, 128)), np.s_[40:72]
    )
    assert (before[70:80, 100:110] == 2).all() and (after[70:80, 100:110] == 1).mean() > 0.5
    assert (after[:15, 80:] == 2).all()

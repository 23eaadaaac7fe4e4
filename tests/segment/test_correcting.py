"""Strokes that correct a model: those that stray, and those that lie in many tiles."""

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


def test_paint_in_many_tiles_corrects_though_thinning_leaves_some_with_no_example():
    levels = np.repeat([60.0, 150, 190], 32)
    image = levels + np.random.default_rng(0).normal(0, 6, (512 * 10, 96))
    paint = np.zeros(image.shape, np.uint8)
    paint[:500, 36:60], paint[600::512, 48] = 3, 3
    labels = entroseg.segment(image, 2).model.apply(image, zones=paint).labels
    assert np.mean((labels == 3) == (levels == 150)) > 0.95

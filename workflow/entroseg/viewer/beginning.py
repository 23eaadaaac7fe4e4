"""The first lesson: that of a new folder, or the one that a folder holds."""

import logging
from dataclasses import replace

from entroseg.adaptation.alignment import spread_evenly
from entroseg.classes.table import ClassTable
from entroseg.fitting.applying import saved_model
from entroseg.fitting.new_model import fit_batch
from entroseg.io.atomic import write_text
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.storage import read_model, to_json
from entroseg.tiles import tiles
from entroseg.viewer.folder import Folder
from entroseg.viewer.images import Images
from entroseg.viewer.lesson import Lesson, plain
from entroseg.viewer.strokes import Strokes


def begin(folder: Folder, images: Images) -> Lesson:
    """From the unaided result or a given model. Zones that were given become strokes."""
    first = images.samples[images.ids[0]].inputs
    if first.model:
        tree = saved_model(first.model, images.canvas(), images.settings)
        images.settings = tree.settings
    else:
        tree = _unaided(images)
    zoned = {id: images.as_given(id) for id, each in images.samples.items() if each.inputs.zones}
    from_scratch = bool(zoned) and not first.model
    known = ClassTable() if from_scratch else tree.class_table
    table = known.including(*(each.zone_classes for each in zoned.values()))
    if first.legend:
        table = images.as_given(images.ids[0]).legend.applied_to(table)
    lesson = Lesson(tree, tree, plain(table), from_scratch)
    folder.write_lesson(lesson, images.settings)
    write_text(folder.start, to_json(tree))
    folder.write_sheet(images.samples, {})
    painted = {}
    for id, inputs in zoned.items():
        inputs.use_classes(table)
        assert inputs.trained is not None
        painted[id] = Strokes(inputs.source.shape, folder.strokes / id)
        for window in tiles(inputs.source.shape):
            if (marks := inputs.trained.read(window)[0][0]).any():
                marks = images.canvas(id).where_counted(marks, window)
                painted[id] = painted[id].with_marks(window, marks)
    return replace(lesson, strokes=painted)


def resume(folder: Folder, images: Images) -> Lesson:
    """The sheet gains any images that are new."""
    state, tree, listed = folder.read_state(), read_model(folder.start), folder.read_classes()
    strokes = {
        id: Strokes.saved(images.canvas(id).image.shape, folder.strokes / id)
        for id in images.ids
        if (folder.strokes / id).is_dir()
    }
    labels = {*listed.labels}.union(*(each.painted for each in strokes.values()))
    lesson = Lesson(tree, tree, listed, state["from_scratch"]).with_count(state["count"])
    given = {id: sample.inputs.trained_on for id, sample in images.samples.items()}
    folder.write_sheet(images.samples, {id: path for id, path in given.items() if path})
    return replace(lesson, classes=ClassTable.of(sorted(labels), listed), strokes=strokes)


def _unaided(images: Images) -> Fitted:
    logging.getLogger("entroseg").info("Fitting the classes.")
    some = [images.canvas(images.ids[n]).under() for n in spread_evenly(range(len(images.ids)))]
    with images.canvas().named_in_errors():
        return fit_batch(some, images.settings)

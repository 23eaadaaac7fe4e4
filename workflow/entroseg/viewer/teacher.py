"""Strokes in, labels out: all that the window does, with no window."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from threading import RLock
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from entroseg.adaptation.alignment import spread_evenly
from entroseg.classes.table import Class, ClassTable
from entroseg.colours import hex_colour
from entroseg.errors import InputError
from entroseg.fitting.applying import apply_model, saved_model
from entroseg.fitting.model import Model
from entroseg.fitting.new_model import fit_batch
from entroseg.io.atomic import write_text
from entroseg.io.windows import Scratch
from entroseg.memo import Memo
from entroseg.pipeline.values import typed
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.misfit import misfit
from entroseg.prediction.storage import read_model, to_json
from entroseg.settings import MAX_CLASSES, Settings
from entroseg.source import Window, whole
from entroseg.steps.opening import open_inputs
from entroseg.steps.request import Inputs
from entroseg.tiles import tiles
from entroseg.viewer.canvas import Canvas
from entroseg.viewer.folder import Folder
from entroseg.viewer.strokes import Strokes
from entroseg.viewer.view import View

FileName = str | PathLike[str]

_MEMO_BYTES = 850 << 20


@dataclass(frozen=True, eq=False)
class _Lesson:
    """All that decides the model. Each change makes a new one."""

    start: Fitted
    classes: ClassTable
    from_scratch: bool
    strokes: dict[str, Strokes] = field(default_factory=dict)


class Teacher:
    """Teach classes by painting, and keep every stroke in a folder. `entroseg teach` shows one.

    Painting and editing return at once, also while another thread waits for a `view`.

    Parameters
    ----------
    images
        Files, folders or sample sheets, as for `entroseg run`. Those that `folder` already has
        need not be named again.
    folder
        A new one, or that of an earlier teaching.
    stack_folders
        Take each folder as the slices or bands of one image.
    **options
        Those of the commands, such as `bands`, `mask`, `zones`, `model` or `classes`.

    Attributes
    ----------
    images : list of str
        The id of each image. Where a method takes an `image`, the default is the first.

    Examples
    --------
    >>> import entroseg, numpy as np, skimage
    >>> skimage.io.imsave("coins.png", skimage.data.coins())
    >>> with entroseg.Teacher("coins.png", "taught", classes=2) as teacher:
    ...     _ = teacher.paint(1, np.s_[5:10, 10:150])
    ...     teacher.view().labels.shape
    (303, 384)
    """

    def __init__(
        self,
        images: FileName | Sequence[FileName],
        folder: FileName,
        *,
        stack_folders: bool = False,
        **options: Any,
    ) -> None:
        paths = [Path(p) for p in ([images] if isinstance(images, str | PathLike) else images)]
        chosen = {f.name: options.pop(f.name) for f in fields(Settings) if f.name in options}
        self._folder, reading = Folder(Path(folder)), typed(Inputs, options)
        state = self._folder.read_state()
        self._settings = Settings(**state.get("settings", chosen))
        if replace(self._settings, **chosen) != self._settings:
            raise InputError(f"{folder} was begun with other settings. Choose a new folder.")
        self._memo, self._scratch, self._work = Memo(_MEMO_BYTES), Scratch(), RLock()
        self._canvases, self._opening = dict[str, Canvas](), RLock()
        self._lesson: _Lesson
        self._fitted: tuple[_Lesson, Fitted] | None = None
        self._last: tuple[_Lesson, str, View] | None = None
        self._samples = self._folder.samples(paths, reading, stack_folders)
        self.images = list(self._samples)
        self._folder.hold()
        try:
            self._resume(state) if self._folder.start.exists() else self._begin()
        except BaseException:
            self._folder.release()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def classes(self) -> ClassTable:
        """Its `rows` have each class's `label`, `name` and `colour`."""
        return self._lesson.classes

    @property
    def painted(self) -> set[int]:
        """The labels that have strokes."""
        return set().union(*(strokes.painted for strokes in self._lesson.strokes.values()))

    @property
    def counts(self) -> Sequence[int]:
        """The numbers of classes in the tree of the unaided result."""
        return self._start.predictor.counts

    @property
    def count(self) -> int:
        """The cut of that tree. Setting it clears the classes' names."""
        return self._lesson.start.n_classes

    @count.setter
    def count(self, count: int) -> None:
        if self.painted:
            raise InputError("Another count would change what the strokes mean. Erase them first.")
        start = self._cut(count)
        self._change(start=start, classes=_plain(start.class_table))

    @property
    def from_scratch(self) -> bool:
        """Whether the strokes alone teach the classes, or correct the unaided result."""
        return self._lesson.from_scratch

    @from_scratch.setter
    def from_scratch(self, value: bool) -> None:
        self._change(from_scratch=value)

    def add_class(self, name: str = "", label: int | None = None) -> int:
        """Returns its label, which by default is the lowest that is free."""
        if len(rows := self.classes.rows) >= MAX_CLASSES:
            raise InputError(f"A model has {MAX_CLASSES} classes at most.")
        if label in self.classes.labels:
            raise InputError(f"There is a class {label} already.")
        label = label or min(set(range(1, len(rows) + 2)) - set(self.classes.labels))
        self._change(classes=_plain(ClassTable((*rows, Class(name=name, label=label)))))
        return label

    def edit_class(self, label: int, name: str | None = None, colour: str | None = None) -> None:
        """Classes of one name are merged."""
        self._check_known({label})
        edits = {"name": name, "colour": colour and hex_colour(colour)}
        given: dict[str, Any] = {key: value for key, value in edits.items() if value is not None}
        rows = (replace(row, **given) if row.label == label else row for row in self.classes.rows)
        self._change(classes=ClassTable(tuple(rows)))

    def canvas(self, image: str | None = None) -> Canvas:
        """The opened image. Its `source` reads pixels by window."""
        with self._opening:
            if (id := self._id(image)) not in self._canvases:
                given = replace(self._samples[id].inputs, truth=None, zones=None, trained_on=None)
                canvas = Canvas(open_inputs(replace(given, model=None, legend=None), self._scratch))
                with canvas.named_in_errors():
                    canvas.load(self._settings)
                self._canvases[id] = canvas
            return self._canvases[id]

    def area(self, image: str | None = None, centre: tuple[float, ...] | None = None) -> Window:
        """The window that `view` labels: all of a small image, or the tiles around `centre`."""
        return self.canvas(image).area(centre, self._settings.tile_size)

    def strokes(self, window: Window | None = None, image: str | None = None) -> np.ndarray:
        """The paint in a window, with 0 where there is none."""
        return self._strokes(image).read(self._bounded(window, image))[0][0]

    def paint(
        self, marks: ArrayLike, window: Window | None = None, image: str | None = None
    ) -> bool:
        """Replace the paint in a window by a label or an array of them, and save it. 0 erases.

        Paint on pixels that do not count is dropped. Returns whether anything changed.
        """
        window, old = self._bounded(window, image), self._strokes(image)
        given = np.broadcast_to(marks, [part.stop - part.start for part in window])
        self._check_known(set(np.unique(given[given != 0]).tolist()))
        with self._memo.in_use():
            valid = self.canvas(image).source.read(window)[1]
        new = old.with_marks(window, (given if valid is None else given * valid).astype(np.uint8))
        if new is not old:
            strokes = self._lesson.strokes | {self._id(image): new}
            self._lesson = replace(self._lesson, strokes=strokes)
        return new is not old

    @property
    def model(self) -> Model:
        """What the strokes have taught, as `save` writes it."""
        with self._work, self._memo.in_use():
            return Model.of(self._fit(self._lesson, coarser=True))

    def view(self, image: str | None = None, centre: tuple[float, ...] | None = None) -> View:
        """Fit to the present strokes, and label the `area` around `centre`."""
        with self._work:
            lesson, id, window = self._lesson, self._id(image), self.area(image, centre)
            before = None
            if self._last and (self._last[1], self._last[2].window) == (id, window):
                if self._last[0] is lesson:
                    return self._last[2]
                before = self._last[2].labels
            self._memo.round += 1
            self._last = lesson, id, self._view(lesson, id, window, before)
            return self._last[2]

    def worst_image(self) -> str:
        """The image that the model fits worst or, if it fits all alike, is least sure of."""

        def badness(id: str) -> tuple[float, float]:
            view = self._view(self._lesson, id, self.area(id), None)
            pixels = np.bincount(view.unmerged.ravel(), minlength=256)
            return misfit(view.labelling, pixels) or 0.0, float(view.uncertainty.mean())

        with self._work:
            return max(self.images, key=badness)

    @property
    def command(self) -> str:
        """The line that labels the whole batch, once it is saved."""
        return self._folder.command

    def save(self) -> None:
        """Write the zones, the sheet and the model. Strokes and classes are saved already."""
        with self._work:
            lesson, folder = self._lesson, self._folder
            folder.model.unlink(missing_ok=True)  # It must not outlive a fit that fails.
            zones = {
                id: folder.write_zones(id, strokes, self.canvas(id).image, lesson.classes)
                for id, strokes in lesson.strokes.items()
            }
            painted = {id: path for id, path in zones.items() if lesson.strokes[id].painted}
            folder.write_sheet(self._samples, painted)
            with self._memo.in_use():
                write_text(folder.model, to_json(self._fit(lesson, coarser=True)))

    def close(self) -> None:
        """Save, and leave the folder free for another teacher."""
        try:
            self.save()
        finally:
            self._folder.release()

    def _begin(self) -> None:
        first = self._samples[self.images[0]].inputs
        if first.model:
            self._start = saved_model(first.model, self.canvas(), self._settings)
            self._settings = self._start.settings
        else:
            some = [self.images[n] for n in spread_evenly(range(len(self.images)))]
            with self._memo.in_use(), self.canvas().named_in_errors():
                self._start = fit_batch([self.canvas(id).under() for id in some], self._settings)
        given = {id: sample.inputs for id, sample in self._samples.items()}
        opened = {id: open_inputs(each, self._scratch) for id, each in given.items() if each.zones}
        from_scratch = bool(opened) and not first.model
        known = ClassTable() if from_scratch else self._start.class_table
        table = known.including(*(each.zone_classes for each in opened.values()))
        if first.legend:
            table = open_inputs(first, self._scratch).legend.applied_to(table)
        self._lesson = _Lesson(self._start, _plain(table), from_scratch)
        self._change()
        write_text(self._folder.start, to_json(self._start))
        self._folder.write_sheet(self._samples, {})
        for id, inputs in opened.items():
            inputs.use_classes(table)
            assert inputs.trained is not None
            for window in tiles(inputs.source.shape):
                if (marks := inputs.trained.read(window)[0][0]).any():
                    self.paint(marks, window, id)

    def _resume(self, state: dict[str, Any]) -> None:
        folder = self._folder
        self._start = read_model(folder.start)
        strokes = {
            id: Strokes.saved(self.canvas(id).image.shape, folder.strokes / id)
            for id in self.images
            if (folder.strokes / id).is_dir()
        }
        start, listed = self._cut(state["count"]), folder.read_classes()
        labels = {*listed.labels}.union(*(each.painted for each in strokes.values()))
        classes = ClassTable.of(sorted(labels), listed)
        self._lesson = _Lesson(start, classes, state["from_scratch"], strokes)
        given = {id: sample.inputs.trained_on for id, sample in self._samples.items()}
        folder.write_sheet(self._samples, {id: path for id, path in given.items() if path})

    def _cut(self, count: int) -> Fitted:
        return self._start if count == self._start.n_classes else self._start.with_classes(count)

    def _change(self, **changes: Any) -> None:
        self._lesson = replace(self._lesson, **changes)
        self._folder.write_state(
            count=self.count, from_scratch=self.from_scratch, settings=vars(self._settings)
        )
        self._folder.write_classes(self.classes)

    def _fit(self, lesson: _Lesson, *, coarser: bool) -> Fitted:
        painted = [
            self.canvas(id).under(lesson.strokes[id], trains=True)
            for id in self.images
            if id in lesson.strokes and lesson.strokes[id].painted
        ]
        if lesson.from_scratch:
            if len({each.code for inputs in painted for each in inputs.zone_classes}) < 2:
                raise InputError("Paint at least two classes, to teach them from scratch.")
            model = fit_batch(painted, replace(self._settings, classes="auto"), coarser=coarser)
        else:
            model = _named(lesson.start, lesson.classes)
            for inputs in painted:
                with inputs.named_in_errors():
                    model = apply_model(model, inputs).model
        return _named(model, lesson.classes)

    def _view(self, lesson: _Lesson, id: str, window: Window, before: np.ndarray | None) -> View:
        strokes = lesson.strokes.get(id) or self._unpainted(id)
        with self._memo.in_use():
            if self._fitted is None or self._fitted[0] is not lesson:
                self._fitted = lesson, self._fit(lesson, coarser=False)
            model, inputs = self._fitted[1], self.canvas(id).under(strokes)
            with inputs.named_in_errors():
                labelling = apply_model(model, inputs)
                if lesson.from_scratch and labelling.adaptation.pixel_ratios:
                    labelling = apply_model(self._fit(lesson, coarser=True), inputs)
        return View(labelling, window, strokes, self._memo, before)

    def _id(self, image: str | None) -> str:
        if image is not None and image not in self._samples:
            raise InputError(f"There is no image {image!r}. The first is {self.images[0]!r}.")
        return image or self.images[0]

    def _strokes(self, image: str | None) -> Strokes:
        return self._lesson.strokes.get(id := self._id(image)) or self._unpainted(id)

    def _unpainted(self, id: str) -> Strokes:
        return Strokes(self.canvas(id).image.shape, self._folder.strokes / id)

    def _bounded(self, window: Window | None, image: str | None) -> Window:
        shape = self.canvas(image).image.shape
        if window is not None and len(window) != len(shape):
            raise InputError(f"A window of this image has {len(shape)} slices.")
        pairs = zip(window or whole(shape), shape, strict=True)
        return tuple(slice(*part.indices(length)[:2]) for part, length in pairs)

    def _check_known(self, labels: set[int]) -> None:
        if unknown := labels - set(self.classes.labels):
            raise InputError(f"There is no class {min(unknown)}. `add_class` makes one.")


def _plain(table: ClassTable) -> ClassTable:
    """Labels, names and colours alone, by ascending label."""
    rows = (Class(None, row.name, row.colour, row.label) for row in table.rows)
    return ClassTable(tuple(sorted(rows, key=lambda row: row.label)))


def _named(model: Fitted, classes: ClassTable) -> Fitted:
    pairs = zip(model.class_table.rows, ClassTable.of(model.labels, classes).rows, strict=True)
    rows = (replace(row, name=given.name, colour=given.colour) for row, given in pairs)
    return model.with_class_table(ClassTable(tuple(rows)))

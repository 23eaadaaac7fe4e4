"""Strokes in, labels out: all that the window does, with no window."""

from collections.abc import Sequence
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from entroseg.classes.table import ClassTable
from entroseg.errors import InputError
from entroseg.fitting.model import Model
from entroseg.io.atomic import write_text
from entroseg.pipeline.values import typed
from entroseg.prediction.storage import to_json
from entroseg.settings import Settings
from entroseg.source import Window
from entroseg.steps.request import Inputs
from entroseg.viewer.beginning import begin, resume
from entroseg.viewer.canvas import Canvas
from entroseg.viewer.folder import Folder
from entroseg.viewer.images import Images
from entroseg.viewer.labeller import Labeller
from entroseg.viewer.lesson import Lesson
from entroseg.viewer.strokes import Strokes
from entroseg.viewer.view import View

FileName = str | PathLike[str]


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
        settings = Settings(**self._folder.read_state().get("settings", chosen))
        if replace(settings, **chosen) != settings:
            raise InputError(f"{folder} was begun with other settings. Choose a new folder.")
        self._images = Images(self._folder.samples(paths, reading, stack_folders), settings)
        self.images, self._labeller = self._images.ids, Labeller(self._images)
        self._classes_by_count = dict[int, ClassTable]()
        self._folder.hold()
        try:
            first = resume if self._folder.start.exists() else begin
            self._lesson = first(self._folder, self._images)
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
        return self._lesson.painted

    @property
    def counts(self) -> Sequence[int]:
        """The numbers of classes in the tree of the unaided result."""
        return self._lesson.tree.predictor.counts

    @property
    def count(self) -> int:
        """The cut of that tree. Each cut has its own names and colours."""
        return self._lesson.start.n_classes

    @count.setter
    def count(self, count: int) -> None:
        self._classes_by_count[self.count] = self.classes
        lesson = self._lesson.with_count(count, self._classes_by_count.get(count))
        self._change(lesson.with_way(self.from_scratch))

    @property
    def from_scratch(self) -> bool:
        """Whether the strokes alone teach the classes, or correct the unaided result."""
        return self._lesson.from_scratch

    @from_scratch.setter
    def from_scratch(self, value: bool) -> None:
        self._change(self._lesson.with_way(value))

    def add_class(self, name: str = "", label: int | None = None) -> int:
        """Returns its label, which by default is the lowest that is free."""
        taken = set(self.classes.labels)
        label = label or min(set(range(1, len(taken) + 2)) - taken)
        self._change(self._lesson.with_class(name, label))
        return label

    def edit_class(self, label: int, name: str | None = None, colour: str | None = None) -> None:
        """Classes of one name are merged."""
        self._change(self._lesson.with_edit(label, name, colour))

    def remove_class(self, label: int) -> None:
        """With its strokes on every image. A model that is corrected keeps its own classes."""
        self._change(self._lesson.without_class(label))

    def canvas(self, image: str | None = None) -> Canvas:
        """The opened image. Its `source` reads pixels by window."""
        return self._images.canvas(image)

    def area(self, image: str | None = None, centre: tuple[float, ...] | None = None) -> Window:
        """The window that `view` labels: all of a small image, or the tiles around `centre`."""
        return self.canvas(image).area(centre, self._images.settings.tile_size)

    def strokes(self, window: Window | None = None, image: str | None = None) -> np.ndarray:
        """The paint in a window, with 0 where there is none."""
        return self._strokes(image).read(self.canvas(image).bounded(window))[0][0]

    def paint(
        self, marks: ArrayLike, window: Window | None = None, image: str | None = None
    ) -> bool:
        """Replace the paint in a window by a label or an array of them, and save it. 0 erases.

        Paint on pixels that do not count is dropped. Returns whether anything changed.
        """
        canvas, old = self.canvas(image), self._strokes(image)
        window = canvas.bounded(window)
        given = np.broadcast_to(marks, [part.stop - part.start for part in window])
        self._lesson.check_known(np.unique(given[given != 0]).tolist())
        with self._labeller.memo.in_use():
            new = old.with_marks(window, canvas.where_counted(given, window))
        if new is not old:
            strokes = self._lesson.strokes | {self._images.id(image): new}
            self._lesson = replace(self._lesson, strokes=strokes)
        return new is not old

    @property
    def model(self) -> Model:
        """What the strokes have taught, as `save` writes it."""
        return Model.of(self._labeller.model(self._lesson))

    def view(self, image: str | None = None, centre: tuple[float, ...] | None = None) -> View:
        """Fit to the present strokes, for the labels of the `area` around `centre`."""
        return self._labeller.view(self._lesson, self._images.id(image), self.area(image, centre))

    def worst_image(self) -> str:
        """The image that the model fits worst or, if it fits all alike, is least sure of."""
        lesson = self._lesson
        return max(self.images, key=lambda id: self._labeller.badness(lesson, id, self.area(id)))

    @property
    def command(self) -> str:
        """The line that labels the whole batch, once it is saved."""
        return self._folder.command

    def save(self) -> None:
        """Write the zones, the sheet and the model. Strokes and classes are saved already."""
        with self._labeller.working:
            lesson, folder = self._lesson, self._folder
            folder.model.unlink(missing_ok=True)  # It must not outlive a fit that fails.
            zones = {
                id: folder.write_zones(id, strokes, self.canvas(id).image, lesson.classes)
                for id, strokes in lesson.strokes.items()
            }
            painted = {id: path for id, path in zones.items() if lesson.strokes[id].painted}
            folder.write_sheet(self._images.samples, painted)
            write_text(folder.model, to_json(self._labeller.model(lesson)))

    def close(self) -> None:
        """Save, and leave the folder free for another teacher."""
        try:
            self.save()
        finally:
            self._folder.release()

    def _change(self, lesson: Lesson) -> None:
        self._lesson = lesson
        self._folder.write_lesson(lesson, self._images.settings)

    def _strokes(self, image: str | None) -> Strokes:
        id = self._images.id(image)
        unpainted = Strokes(self.canvas(id).image.shape, self._folder.strokes / id)
        return self._lesson.strokes.get(id, unpainted)

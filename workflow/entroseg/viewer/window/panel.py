"""The panel beside napari's canvas. It passes clicks and strokes to a `Teacher`."""

from collections.abc import Callable
from typing import Any

import napari
import numpy as np
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLabel,
    QPushButton,
    QSlider,
    QWidget,
)

from entroseg.errors import InputError
from entroseg.source import whole
from entroseg.viewer.teacher import Teacher
from entroseg.viewer.view import View
from entroseg.viewer.window.class_list import ClassList
from entroseg.viewer.window.layers import Area, Layers
from entroseg.viewer.window.worker import Worker

_CAMERA_REST_MS = 250


def show(teacher: Teacher) -> None:
    """Returns when the window is closed."""
    panel = dock(teacher)
    napari.run()
    panel.worker.stop()


def dock(teacher: Teacher) -> "Panel":
    """A new window with the panel."""
    viewer = napari.Viewer(title="entroseg teach")
    viewer.window.add_dock_widget(panel := Panel(viewer, teacher), name="Teach classes")
    return panel


class Panel(QWidget):
    def __init__(self, viewer: Any, teacher: Teacher) -> None:
        super().__init__()
        self.viewer, self.teacher, self.worker = viewer, teacher, Worker()
        self.layers: Layers | None = None
        self._view: View | None = None
        self._brush = teacher.classes.labels[0]
        self._painted, self._moved = (
            self._timer(0, self._take_paint),
            self._timer(_CAMERA_REST_MS, self._follow_camera),
        )
        self._lay_out()
        self.worker.failed.connect(self.status.setText)
        for event in (viewer.scene.camera.events.center, viewer.dims.events.point):
            event.connect(self._on_move)
        self._show_classes()
        self._open(teacher.images[0])

    @property
    def is_busy(self) -> bool:
        return bool(self.worker.waiting) or self._painted.isActive() or self._moved.isActive()

    def _lay_out(self) -> None:
        teacher = self.teacher
        self.image, self.count = QComboBox(), QSlider(Qt.Orientation.Horizontal)
        self.image.addItems(teacher.images)
        self.image.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.image.currentTextChanged.connect(self._open)
        self.count.setRange(min(teacher.counts), max(teacher.counts))
        self.count.setValue(teacher.count)
        self.count.setPageStep(1)
        self.count.setToolTip("A cut of the class tree. It is fixed while there are strokes.")
        self.count.valueChanged.connect(lambda n: self._edit(setattr, teacher, "count", n))
        self.from_scratch = QCheckBox("Learn from the strokes alone")
        self.from_scratch.setToolTip("Otherwise the strokes correct the unaided result.")
        self.from_scratch.setChecked(teacher.from_scratch)
        self.from_scratch.toggled.connect(
            lambda on: self._edit(setattr, teacher, "from_scratch", on)
        )
        self.classes = ClassList()
        self.classes.picked.connect(self._pick)
        self.classes.renamed.connect(lambda n, name: self._edit(teacher.edit_class, n, name))
        self.classes.recoloured.connect(lambda n, c: self._edit(teacher.edit_class, n, None, c))
        self.add = _button("Add a class", self._add_class)
        self.doubt = QCheckBox("Show the uncertainty")
        self.doubt.toggled.connect(self._show_doubt)
        self.doubtful = _button("Go to the most doubtful place", self._go_to_doubt)
        self.worst = _button("Open the image that fits worst", self._open_worst)
        self.worst.setEnabled(len(teacher.images) > 1)
        self.save = _button("Save the zones and the model", self._save)
        self._count, self.status, self.settling, self.command = (_text() for _ in range(4))
        form = QFormLayout(self)
        form.addRow("Image", self.image)
        form.addRow(self._count, self.count)
        for row in (
            *(self.classes, self.add, self.from_scratch, self.doubt, self.doubtful, self.worst),
            *(self.settling, self.status, self.save, self.command),
        ):
            form.addRow(row)

    def _timer(self, milliseconds: int, then: Callable[[], None]) -> QTimer:
        timer = QTimer(self)
        timer.setSingleShot(True)
        timer.setInterval(milliseconds)
        timer.timeout.connect(then)
        return timer

    def _on_move(self, _: object) -> None:
        if self.layers and self.layers.area.window != whole(self.layers.shape):
            self._moved.start()

    def _on_paint(self, _: object) -> None:
        self._painted.start()

    def _open(self, image: str) -> None:
        def opened(area: Area) -> None:
            if self.layers:
                self._take_paint()
                self.layers.remove()
            self.layers = layers = Layers(self.viewer, self.teacher, area)
            # Undoing sends no `paint`, only `set_data`.
            for event in (layers.strokes.events.paint, layers.strokes.events.set_data):
                event.connect(self._on_paint)
            layers.strokes.events.selected_label.connect(
                lambda _: self.classes.mark(layers.strokes.selected_label)
            )
            layers.colour(self.teacher.classes)
            self._show_doubt(self.doubt.isChecked())
            self._pick(self._brush)
            self._update()

        teacher = self.teacher
        self.status.setText("Reading the image.")
        self.worker.start(
            "open", lambda: Area.read(teacher, image, teacher.area(image), True), opened
        )

    def _follow_camera(self) -> None:
        def moved(area: Area) -> None:
            if layers and layers is self.layers:
                self._take_paint()
                layers.move(area, self.teacher.strokes(area.window, area.image))
                self._update()

        if layers := self.layers:
            image = layers.area.image
            if (window := self.teacher.area(image, layers.centre)) != layers.area.window:
                self.worker.start(
                    "move", lambda: Area.read(self.teacher, image, window, False), moved
                )

    def _take_paint(self) -> None:
        if not self.layers:
            return
        area, marks = self.layers.area, self.layers.strokes.data
        try:
            # napari's own controls can pick any label.
            for label in set(np.unique(marks[marks > 0]).tolist()) - {*self.teacher.classes.labels}:
                self.teacher.add_class(label=label)
            if self.teacher.paint(marks, area.window, area.image):
                self._show_classes()
                self._update()
        except (InputError, OSError) as error:
            self.status.setText(f"The last stroke is not saved. {error}")

    def _edit(self, change: Callable[..., Any], *arguments: Any) -> None:
        try:
            change(*arguments)
            self._update()
        except (InputError, OSError) as error:
            self.status.setText(str(error))
        self._show_classes()

    def _add_class(self) -> None:
        self._edit(lambda: self._pick(self.teacher.add_class()))
        self.classes.mark(self._brush)

    def _pick(self, label: int) -> None:
        self._brush = label
        self.classes.mark(label)
        if self.layers:
            self.layers.brush(label)

    def _show_classes(self) -> None:
        self.count.setEnabled(len(self.teacher.counts) > 1 and not self.teacher.painted)
        self._count.setText(f"Classes: {len(self.teacher.classes.rows)}")
        if self.classes.shown != self.teacher.classes:
            self.classes.show_classes(self.teacher.classes)
            if self.layers:
                self.layers.colour(self.teacher.classes)

    def _show_doubt(self, on: bool) -> None:
        if self.layers:
            self.layers.uncertainty.visible = on

    def _update(self) -> None:
        """The labels come first. A newer stroke goes ahead of their uncertainty and entropy."""
        if not (layers := self.layers):
            return
        area = layers.area

        def labelled(view: View) -> None:
            if self.layers is layers and layers.area is area:
                self._view, layers.labels.data = view, view.labels
                self.worker.start("measure", lambda: (view.uncertainty, view.entropy), measured)

        def measured(found: tuple[np.ndarray, float]) -> None:
            if self.layers is layers and layers.area is area and self._view:
                layers.uncertainty.data, changed = found[0], self._view.changed
                change = "" if changed is None else f"\nLast change: {changed:.1%} of the pixels"
                self.settling.setText(f"Spatial entropy: {found[1]:.3f} bits{change}")
                self.status.setText(self._advice())

        self.status.setText("Labelling.")
        self.command.clear()
        self.worker.cancel("measure")
        centre = tuple((part.start + part.stop - 1) / 2 for part in area.window)
        self.worker.start("label", lambda: self.teacher.view(area.image, centre), labelled)

    def _advice(self) -> str:
        teacher, classes = self.teacher, self.teacher.classes
        unpainted = [
            row.name or str(row.label) for row in classes.rows if row.label not in teacher.painted
        ]
        if teacher.from_scratch:
            return f"Not painted yet: {', '.join(unpainted)}." if unpainted else ""
        if unpainted:
            return "Pick a class, and paint where its label is missing."
        return "Every class has strokes. Learning from them alone is faster, and often better."

    def _go_to_doubt(self) -> None:
        if (view := self._view) and (layers := self.layers):
            self.worker.start("doubt", view.most_doubtful, layers.point_at)

    def _open_worst(self) -> None:
        def found(image: str) -> None:
            self.status.setText(f"{image} fits worst.")
            self.image.setCurrentText(image)

        self.status.setText("Comparing the images.")
        self.worker.start("worst", self.teacher.worst_image, found)

    def _save(self) -> None:
        def saved(_: None) -> None:
            self.status.setText("Saved. This labels the whole batch:")
            self.command.setText(self.teacher.command)

        self.status.setText("Saving.")
        self.worker.start("save", self.teacher.save, saved)


def _button(text: str, then: Callable[[], None]) -> QPushButton:
    button = QPushButton(text)
    button.clicked.connect(lambda: then())
    return button


def _text() -> QLabel:
    """Names and paths in it stay plain text."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setWordWrap(True)
    return label

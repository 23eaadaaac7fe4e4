"""The panel beside napari's canvas. It passes clicks and strokes to a `Teacher`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import napari
import numpy as np
from qtpy.QtCore import QEvent, QTimer
from qtpy.QtWidgets import QCheckBox, QMessageBox

from entroseg.errors import InputError
from entroseg.source import whole
from entroseg.viewer.teacher import Teacher
from entroseg.viewer.view import View
from entroseg.viewer.window.advice import advice
from entroseg.viewer.window.controls import Controls
from entroseg.viewer.window.layers import Area, Layers
from entroseg.viewer.window.worker import Worker

_CAMERA_REST_MS, _LAYOUT_MS = 250, 100
_SHARE_OF_SCREEN = 0.9


def show(teacher: Teacher) -> None:
    """Returns when the window is closed."""
    panel = dock(teacher)
    panel.closed = panel.viewer.close
    napari.run()
    panel.stop()


def dock(teacher: Teacher) -> "Panel":
    """A new window with the panel."""
    viewer = napari.Viewer(title="entroseg teach")
    panel = Panel(viewer, teacher)
    viewer.window.add_dock_widget(panel, name="Teach classes", add_vertical_stretch=False)
    # napari's first window is too small to paint in, between two docks.
    size = (panel.screen().availableSize() * _SHARE_OF_SCREEN).expandedTo(panel.window().size())
    viewer.window.resize(size.width(), size.height())
    return panel


class Panel(Controls):
    def __init__(self, viewer: Any, teacher: Teacher) -> None:
        super().__init__(teacher)
        self.viewer, self.teacher, self.worker = viewer, teacher, Worker()
        self.layers: Layers | None = None
        self.closed: Callable[[], None] = lambda: None
        """Called if the user closes the panel alone."""
        self._view: View | None = None
        self._updates = 0
        self._brush = teacher.classes.labels[0]
        self._painted = self._timer(0, self._take_paint)
        self._moved = self._timer(_CAMERA_REST_MS, self._follow_camera)
        self._connect()
        self._show_classes()
        # Once the docks have their places, so that the image is fitted to the canvas that is left.
        self._starting = self._timer(_LAYOUT_MS, lambda: self._open(self.image.currentText()))
        self._starting.start()

    @property
    def is_busy(self) -> bool:
        timers = self._starting, self._painted, self._moved
        return bool(self.worker.waiting) or any(timer.isActive() for timer in timers)

    def stop(self) -> None:
        self._updates += 1
        self.worker.stop()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ParentChange and not self.parent():
            QTimer.singleShot(0, self.closed)
        return super().event(event)

    def _connect(self) -> None:
        teacher, edit = self.teacher, self._edit
        self.worker.failed.connect(self.status.setText)
        for event in (self.viewer.scene.camera.events.center, self.viewer.dims.events.point):
            event.connect(self._on_move)
        self.image.currentTextChanged.connect(self._open)
        for at, choice in enumerate(self.bands):
            choice.activated.connect(partial(self._show_band, at))
        self.count.valueChanged.connect(lambda n: edit(setattr, teacher, "count", n))
        self.from_scratch.toggled.connect(lambda on: edit(setattr, teacher, "from_scratch", on))
        self.classes.picked.connect(self._pick)
        self.classes.renamed.connect(lambda n, name: edit(teacher.edit_class, n, name))
        self.classes.recoloured.connect(lambda n, colour: edit(teacher.edit_class, n, None, colour))
        for tick in (self.labelled, self.doubt):
            tick.toggled.connect(lambda _: self._show_layers())
        self.add.clicked.connect(lambda: edit(lambda: self._pick(teacher.add_class())))
        self.remove.clicked.connect(lambda: self._remove_class())
        self.doubtful.clicked.connect(lambda: self._go_to_doubt())
        self.worst.clicked.connect(lambda: self._open_worst())
        self.save.clicked.connect(lambda: self._save())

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

    def _on_label(self, _: object) -> None:
        if self.layers:
            self._brush = self.layers.strokes.selected_label
            self.classes.mark(self._brush)

    def _open(self, image: str) -> None:
        def opened(area: Area) -> None:
            if self.layers:
                self._take_paint()
                self.layers.remove()
            self.layers = layers = Layers(self.viewer, teacher, area)
            # Undoing sends no `paint`, only `set_data`.
            for event in (layers.strokes.events.paint, layers.strokes.events.set_data):
                event.connect(self._on_paint)
            layers.colour(teacher.classes)
            self.offer_bands(teacher.canvas(image).image.band_labels, layers.bands)
            self._show_layers()
            self._pick(self._brush)
            layers.strokes.events.selected_label.connect(self._on_label)
            for layer, tick in ((layers.labels, self.labelled), (layers.uncertainty, self.doubt)):
                layer.events.visible.connect(partial(_follow_eye, tick))
            self._update()

        teacher, self._view = self.teacher, None
        self._updates += 1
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
                self._updates += 1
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
                self.layers.ring.data = np.empty((0, marks.ndim))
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

    def _remove_class(self) -> None:
        def remove() -> None:
            self.teacher.remove_class(label)
            if is_painted and self.layers:
                area = self.layers.area
                self.layers.strokes.data = self.teacher.strokes(area.window, area.image)

        is_painted = (label := self._brush) in self.teacher.painted
        question = f"Erase the strokes of class {label} on every image? This cannot be undone."
        yes = QMessageBox.StandardButton.Yes
        if not is_painted or QMessageBox.question(self, "Remove a class", question) == yes:
            self._edit(remove)

    def _pick(self, label: int) -> None:
        self._brush = label
        self.classes.mark(label)
        if self.layers:
            self.layers.brush(label)

    def _show_classes(self) -> None:
        classes = self.teacher.classes
        self.count.setEnabled(len(self.teacher.counts) > 1 and not self.teacher.painted)
        self.counted.setText(f"Classes: {len(classes.rows)}")
        if self.classes.shown != classes:
            self.classes.show_classes(classes)
            if self.layers:
                self.layers.colour(classes)
            if self._brush not in classes.labels:
                self._pick(classes.labels[-1])
            self.classes.mark(self._brush)

    def _show_layers(self) -> None:
        if self.layers:
            self.layers.labels.visible = self.labelled.isChecked()
            self.layers.uncertainty.visible = self.doubt.isChecked()

    def _show_band(self, at: int, band: int) -> None:
        if self.layers:
            self.layers.show_band(at, band)

    def _update(self) -> None:
        """What is on screen comes first. A newer stroke interrupts the rest of the area."""
        if not (layers := self.layers):
            return
        self._updates += 1
        area, seen, update = layers.area, layers.on_screen, self._updates
        centre = tuple((part.start + part.stop - 1) / 2 for part in area.window)

        def is_latest() -> bool:
            return self._updates == update

        def preview() -> tuple[View, np.ndarray]:
            return (view := self.teacher.view(area.image, centre)), view.preview(seen)

        def previewed(found: tuple[View, np.ndarray]) -> None:
            if self.layers is layers and layers.area is area:
                self._view = view = found[0]
                layers.show_labels(found[1], seen)
                self.worker.start("finish", lambda: finish(view), finished)

        def finish(view: View) -> tuple[View, float] | None:
            return (view, view.entropy) if view.finish(is_latest) else None

        def finished(found: tuple[View, float] | None) -> None:
            if found and is_latest():
                self._show_view(layers, *found)

        self.status.setText("Labelling.")
        self.command.clear()
        if self.teacher.from_scratch and len(self.teacher.painted) < 2:
            self._show_nothing(layers)
        else:
            self.worker.start("label", preview, previewed)

    def _show_view(self, layers: Layers, view: View, entropy: float) -> None:
        layers.show_labels(view.labels)
        layers.uncertainty.data = view.uncertainty
        change = "" if view.changed is None else f"\nLast change: {view.changed:.1%} of the pixels"
        self.settling.setText(f"Spatial entropy: {entropy:.3f} bits{change}")
        self.classes.show_shares(view.shares, view.labelling.model.labels)
        self.status.setText(advice(self.teacher))
        self.doubtful.setEnabled(True)

    def _show_nothing(self, layers: Layers) -> None:
        """The old labels would seem to be what the strokes have taught."""
        self.worker.cancel("label")
        layers.show_labels(0)
        layers.uncertainty.data = np.zeros_like(layers.uncertainty.data)
        self.settling.clear()
        self.classes.show_shares({}, ())
        self.status.setText("Click a class and paint on it. Labels appear once two have strokes.")
        self.doubtful.setEnabled(False)

    def _go_to_doubt(self) -> None:
        def found(pixel: tuple[int, ...]) -> None:
            if layers and layers is self.layers:
                layers.point_at(pixel)
                self.status.setText("Paint the true class in the ring. The house button zooms out.")

        if (view := self._view) and (layers := self.layers):
            self.worker.start("doubt", view.most_doubtful, found)

    def _open_worst(self) -> None:
        def found(image: str) -> None:
            self.status.setText("This image fits worst.")
            self.image.setCurrentText(image)

        self.status.setText("Comparing the images.")
        self.worker.start("worst", self.teacher.worst_image, found)

    def _save(self) -> None:
        def saved(_: None) -> None:
            self.status.setText("Saved. The line below labels the whole batch.")
            self.command.setText(self.teacher.command)

        self.status.setText("Saving.")
        self.worker.start("save", self.teacher.save, saved)


def _follow_eye(tick: QCheckBox, event: Any) -> None:
    """napari's list of layers can hide one too."""
    tick.setChecked(event.source.visible)

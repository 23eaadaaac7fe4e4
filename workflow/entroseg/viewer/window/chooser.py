"""The entry in napari's menu: choose a layer that is open and a folder, and then teach."""

import re
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import napari
import numpy as np
import tifffile
from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import (
    QApplication,
    QFileDialog,
    QLabel,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from entroseg.errors import InputError
from entroseg.io.atomic import atomic_file
from entroseg.viewer.teacher import Teacher
from entroseg.viewer.window.panel import Panel
from entroseg.viewer.window.worker import Worker


class Chooser(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer, self.worker = napari_viewer, Worker()
        self.panel: Panel | None = None
        self.status = QLabel(
            "Select the image layers to teach on, and choose a folder for the strokes. "
            "With none selected, a folder of an earlier teaching opens again."
        )
        self.status.setWordWrap(True)
        self.status.setTextFormat(Qt.TextFormat.PlainText)
        self.worker.failed.connect(self.status.setText)
        self._button = QPushButton("Choose a folder and start")
        self._button.clicked.connect(self._ask)
        layout = QVBoxLayout(self)
        layout.addWidget(self.status)
        layout.addWidget(self._button)

    def start(self, folder: Path) -> None:
        selected = [each for each in self.viewer.layers if each in self.viewer.layers.selection]
        chosen = [layer for layer in selected if isinstance(layer, napari.layers.Image)]

        def opened(teacher: Teacher) -> None:
            for each in (self.status, self._button):
                each.hide()
            for layer in chosen:
                layer.visible = False
            self.panel = panel = Panel(self.viewer, teacher)
            self.layout().addWidget(panel)
            self._finish = weakref.finalize(self, _finish, panel.stop, teacher)
            QApplication.instance().aboutToQuit.connect(lambda: self._finish())

        self.status.setText("Fitting the classes.")
        self.worker.start("open", lambda: _teacher_of(chosen, folder), opened)

    def event(self, event: QEvent) -> bool:
        """Once napari has closed this widget, no stroke would be saved, so the layers go too."""
        if event.type() == QEvent.Type.ParentChange and not self.parent() and self.panel:
            if self.panel.layers:
                self.panel.layers.remove()
            self._finish()
        return super().event(event)

    def _ask(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "A folder for the strokes"):
            self.start(Path(folder))


def _finish(stop: Callable[[], None], teacher: Teacher) -> None:
    stop()
    with suppress(InputError):  # There are too few strokes for a model. They are saved.
        teacher.close()


def _teacher_of(layers: list[Any], folder: Path) -> Teacher:
    """A layer's file is read as the commands read it. A layer that has none gets one."""
    paths = []
    for layer in layers:
        if layer.source.path and Path(layer.source.path).exists():
            paths.append(Path(layer.source.path))
        else:
            paths.append(_saved(layer, folder / "images"))
    return Teacher(list(dict.fromkeys(paths)), folder)


def _saved(layer: Any, folder: Path) -> Path:
    if layer.ndim > 3:
        raise InputError(f"{layer.name} has {layer.ndim} axes and no file. Save it, and open that.")
    pixels = np.asarray(layer.data[0] if layer.multiscale else layer.data)
    path = folder / f"{re.sub(r'[^A-Za-z0-9_-]+', '_', layer.name)}.ome.tif"
    if path.exists():
        if not np.array_equal(tifffile.imread(path), pixels, equal_nan=True):
            raise InputError(f"{path} holds another image. Rename the layer.")
        return path
    axes = "ZYX"[-layer.ndim :]
    metadata: dict[str, Any] = {"axes": axes + "S" * layer.rgb}
    if (layer.scale != 1).any():
        sizes = zip(axes, layer.scale.tolist(), strict=True)
        metadata |= {f"PhysicalSize{axis}": abs(size) for axis, size in sizes}
    with atomic_file(path) as partial:
        photometric = "rgb" if layer.rgb else "minisblack"
        tifffile.imwrite(partial, pixels, ome=True, photometric=photometric, metadata=metadata)
    return path

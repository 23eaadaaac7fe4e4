"""Using the window as a person does, with Qt's own mouse events. docs/teaching.py does so too."""

import time

import numpy as np
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

LEFT = Qt.MouseButton.LeftButton


def settle(panel):
    deadline = time.monotonic() + 300
    QTest.qWait(20)
    while panel.is_busy:
        assert time.monotonic() < deadline, panel.status.text()
        QTest.qWait(5)


def click(panel, button):
    QTest.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))
    settle(panel)


def pick(panel, label):
    table = panel.classes
    cell = table.visualItemRect(table.item(table.shown.labels.index(label), 1))
    QTest.mouseClick(table.viewport(), LEFT, pos=cell.center())
    return cell.center()


def name(panel, label, text):
    table, cell = panel.classes, pick(panel, label)
    QTest.mouseDClick(table.viewport(), LEFT, pos=cell)
    QTest.keyClicks(editor := table.focusWidget(), text)
    QTest.keyClick(editor, Qt.Key.Key_Return)
    settle(panel)


def drag(panel, start, end):
    """From one (y, x) of the image to another."""
    viewer = panel.viewer
    canvas, camera = viewer.window._qt_viewer.canvas.native, viewer.scene.camera
    world = np.linspace(start, end, 8) * panel.layers.scale[-2:]
    screen = (world - camera.center[-2:]) * camera.zoom + [canvas.height() / 2, canvas.width() / 2]
    first, *rest = (QPoint(round(x), round(y)) for y, x in screen)
    QTest.mousePress(canvas, LEFT, pos=first)
    for point in rest:
        QTest.mouseMove(canvas, point)
        QTest.qWait(15)
    QTest.mouseRelease(canvas, LEFT, pos=rest[-1])
    settle(panel)

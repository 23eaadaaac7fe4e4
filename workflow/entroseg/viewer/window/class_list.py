"""The list of classes: pick one to paint with, name it, or colour it."""

from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QColorDialog, QTableWidget, QTableWidgetItem

from entroseg.classes.table import ClassTable

_COLOUR, _NAME = 0, 1


class ClassList(QTableWidget):
    picked = Signal(int)
    renamed = Signal(int, str)
    recoloured = Signal(int, str)

    def __init__(self) -> None:
        super().__init__(0, 2)
        self.shown = ClassTable()
        self.setHorizontalHeaderLabels(["Colour", "Name"])
        self.horizontalHeader().setStretchLastSection(True)
        self.setColumnWidth(_COLOUR, 60)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setToolTip("Click to paint. Double-click to name or colour. One name merges classes.")
        self.cellClicked.connect(lambda row, _: self.picked.emit(self.shown.labels[row]))
        self.cellDoubleClicked.connect(self._choose_colour)
        self.itemChanged.connect(lambda i: self.renamed.emit(self.shown.labels[i.row()], i.text()))

    def show_classes(self, classes: ClassTable) -> None:
        self.shown = classes
        self.blockSignals(True)
        self.setRowCount(len(classes.rows))
        self.setVerticalHeaderLabels([str(label) for label in self.shown.labels])
        for at, row in enumerate(classes.rows):
            if self.item(at, _NAME) is None:
                self.setItem(at, _NAME, QTableWidgetItem())
                self.setItem(at, _COLOUR, QTableWidgetItem())
            self.item(at, _NAME).setText(row.name)
            swatch = self.item(at, _COLOUR)
            swatch.setFlags(Qt.ItemFlag.ItemIsEnabled)
            swatch.setBackground(QColor(classes.colour(classes.lookup[row.label])))
        self.blockSignals(False)

    def mark(self, label: int) -> None:
        if label in self.shown.labels:
            self.setCurrentCell(self.shown.labels.index(label), _NAME)

    def _choose_colour(self, row: int, column: int) -> None:
        if column == _COLOUR:
            colour = QColorDialog.getColor(self.item(row, column).background().color(), self)
            if colour.isValid():
                self.recoloured.emit(self.shown.labels[row], colour.name())

"""The list of classes: pick one to paint with, name it, or colour it."""

from collections.abc import Collection, Mapping
from typing import Any

from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QColor, QPalette
from qtpy.QtWidgets import (
    QAbstractItemView,
    QColorDialog,
    QHeaderView,
    QStyledItemDelegate,
    QTableWidget,
    QTableWidgetItem,
)

from entroseg.classes.table import ClassTable

_COLOUR, _NAME, _SHARE = 0, 1, 2
_ROW_HEIGHT = 24


class ClassList(QTableWidget):
    picked = Signal(int)
    renamed = Signal(int, str)
    recoloured = Signal(int, str)

    def __init__(self) -> None:
        super().__init__(0, 3)
        self.shown = ClassTable()
        self.setHorizontalHeaderLabels(["Colour", "Name", "Share"])
        self.horizontalHeader().setDefaultSectionSize(60)
        self.horizontalHeader().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.setItemDelegateForColumn(_NAME, _Names(self))
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        # Else the key of one of napari's tools would begin a name.
        self.setEditTriggers(QAbstractItemView.EditTrigger.DoubleClicked)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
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
            for column in (_COLOUR, _NAME, _SHARE):
                if self.item(at, column) is None:
                    self.setItem(at, column, item := QTableWidgetItem())
                    if column != _NAME:
                        item.setFlags(Qt.ItemFlag.ItemIsEnabled)
            self.item(at, _NAME).setText(row.name)
            self.item(at, _COLOUR).setBackground(QColor(classes.colour(classes.lookup[row.label])))
        self.blockSignals(False)

    def show_shares(self, shares: Mapping[int, float], learnt: Collection[int]) -> None:
        """A class that is merged into another, or is not among the `learnt`, has none."""
        self.blockSignals(True)
        for at, label in enumerate(self.shown.labels):
            has_one = label in shares or (label in learnt and label in self.shown.groups)
            self.item(at, _SHARE).setText(f"{shares.get(label, 0):.1%}" if has_one else "")
            self.item(at, _SHARE).setTextAlignment(
                Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            )
        self.blockSignals(False)

    def mark(self, label: int) -> None:
        if label in self.shown.labels:
            self.setCurrentCell(self.shown.labels.index(label), _NAME)

    def _choose_colour(self, row: int, column: int) -> None:
        if column == _COLOUR:
            colour = QColorDialog.getColor(self.item(row, column).background().color(), self)
            if colour.isValid():
                self.recoloured.emit(self.shown.labels[row], colour.name())


class _Names(QStyledItemDelegate):
    """An empty name shows how to give one."""

    def initStyleOption(self, option: Any, index: Any) -> None:
        super().initStyleOption(option, index)
        if not option.text:
            option.text = "double-click"
            option.font.setItalic(True)
            option.palette.setColor(QPalette.ColorRole.Text, QColor("gray"))

"""The panel's widgets and their layout. panel.py gives them their work."""

from collections.abc import Sequence

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QRadioButton,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from entroseg.viewer.teacher import Teacher
from entroseg.viewer.window.class_list import ClassList

_STATUS_LINES, _SCROLL_BAR = 4, 30


class Controls(QWidget):
    def __init__(self, teacher: Teacher) -> None:
        super().__init__()
        self.image, self.count = _choice(teacher.images), QSlider(Qt.Orientation.Horizontal)
        self.count.setRange(min(teacher.counts), max(teacher.counts))
        self.count.setValue(teacher.count)
        self.count.setPageStep(1)
        self.count.setToolTip("A cut of the class tree. It is fixed while there are strokes.")
        self.count.setStyleSheet("::handle:disabled, ::sub-page:disabled { background: gray }")
        self.correct = QRadioButton("Strokes correct the first result")
        self.correct.setToolTip("Paint over mistakes. What you do not contradict stays.")
        self.from_scratch = QRadioButton("Strokes alone teach the classes")
        self.from_scratch.setToolTip("Paint every class. One that has no stroke is left out.")
        (self.from_scratch if teacher.from_scratch else self.correct).setChecked(True)
        self.classes = ClassList()
        self.add, self.remove = QPushButton("Add a class"), QPushButton("Remove it")
        self.remove.setToolTip("The class that is picked, and its strokes on every image.")
        self.labelled, self.doubt = QCheckBox("Labels"), QCheckBox("Uncertainty")
        self.labelled.setChecked(True)
        self.bands = [_choice([]) for _ in range(3)]
        for choice, colour in zip(self.bands, ("red", "green", "blue"), strict=True):
            choice.setToolTip(f"The band that is shown in {colour}. The model uses them all.")
        self.doubtful = QPushButton("Go to the most doubtful place")
        self.worst = QPushButton("Open the image that fits worst")
        self.save = QPushButton("Save the zones and the model")
        self.counted, self.status, self.settling, self.command = (_text() for _ in range(4))
        self.counted.setWordWrap(False)
        # So that the buttons stay in place as the text changes.
        for text, lines in ((self.settling, 2), (self.status, _STATUS_LINES)):
            text.setMinimumHeight(lines * (text.fontMetrics().lineSpacing() + 1))
        self._band_row = _row(QLabel("RGB"), *self.bands)
        layout = QVBoxLayout(self)
        layout.setSpacing(4)
        for row in (
            *(_row(QLabel("Image"), self.image), self._band_row),
            *(_row(QLabel("Show"), self.labelled, self.doubt), self.correct, self.from_scratch),
            *(_row(self.counted, self.count), self.classes, _row(self.add, self.remove)),
            *(self.doubtful, self.worst, self.settling, self.status, self.save, self.command),
        ):
            layout.addWidget(row, int(row is self.classes))
        self.worst.setVisible(len(teacher.images) > 1)

    def offer_bands(self, names: Sequence[int | str], shown: Sequence[Sequence[int]]) -> None:
        """If the image has a layer for each colour."""
        self._band_row.setVisible(len(shown) == len(self.bands))
        numbered = list(enumerate(names, 1))
        for choice, (band, *_) in zip(self.bands, shown, strict=False):
            choice.clear()
            choice.addItems([f"{n:<7}{name}" if name != n else f"{n}" for n, name in numbered])
            choice.view().setMinimumWidth(choice.view().sizeHintForColumn(0) + _SCROLL_BAR)
            choice.setCurrentIndex(band)


def _row(*widgets: QWidget) -> QWidget:
    layout = QHBoxLayout(row := QWidget())
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget, int(not isinstance(widget, QLabel)))
    return row


def _choice(texts: Sequence[str]) -> QComboBox:
    """Long names do not widen the panel."""
    choice = QComboBox()
    choice.addItems(texts)
    choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return choice


def _text() -> QLabel:
    """Names and paths in it stay plain text."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setWordWrap(True)
    label.setAlignment(Qt.AlignmentFlag.AlignTop)
    return label

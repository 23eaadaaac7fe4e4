"""All that a user has told the teacher, and the model that follows from it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from entroseg.classes.table import Class, ClassTable
from entroseg.colours import hex_colour
from entroseg.errors import InputError
from entroseg.fitting.applying import apply_model
from entroseg.fitting.new_model import fit_batch
from entroseg.prediction.fitted import Fitted
from entroseg.settings import MAX_CLASSES
from entroseg.viewer.images import Images
from entroseg.viewer.strokes import Strokes


@dataclass(frozen=True, eq=False)
class Lesson:
    """Each change makes a new one, so a fit can read the old one while the painting goes on."""

    tree: Fitted
    """The unaided or the given model, with every count."""
    start: Fitted
    """Its cut, which the strokes correct."""
    classes: ClassTable
    from_scratch: bool
    strokes: dict[str, Strokes] = field(default_factory=dict)
    """By image."""

    @property
    def painted(self) -> set[int]:
        return set().union(*(strokes.painted for strokes in self.strokes.values()))

    def check_known(self, labels: Iterable[int]) -> None:
        if unknown := set(labels) - set(self.classes.labels):
            raise InputError(f"There is no class {min(unknown)}. `add_class` makes one.")

    def with_count(self, count: int, classes: ClassTable | None = None) -> Self:
        if self.painted:
            raise InputError("Another count would change what the strokes mean. Erase them first.")
        start = self.tree if count == self.tree.n_classes else self.tree.with_classes(count)
        return replace(self, start=start, classes=classes or plain(start.class_table))

    def with_way(self, from_scratch: bool) -> Self:
        """A correction brings back any class of its model that was removed."""
        labels = {*self.classes.labels, *(() if from_scratch else self.start.labels)}
        classes = ClassTable.of(sorted(labels), self.classes)
        return replace(self, from_scratch=from_scratch, classes=classes)

    def with_class(self, name: str, label: int) -> Self:
        if len(self.classes.rows) >= MAX_CLASSES:
            raise InputError(f"A model has {MAX_CLASSES} classes at most.")
        if label in self.classes.labels:
            raise InputError(f"There is a class {label} already.")
        rows = *self.classes.rows, Class(name=name, label=label)
        return replace(self, classes=plain(ClassTable(rows)))

    def with_edit(self, label: int, name: str | None, colour: str | None) -> Self:
        self.check_known([label])
        edits = {"name": name, "colour": colour and hex_colour(colour)}
        given: dict[str, Any] = {key: value for key, value in edits.items() if value is not None}
        rows = (replace(row, **given) if row.label == label else row for row in self.classes.rows)
        return replace(self, classes=ClassTable(tuple(rows)))

    def without_class(self, label: int) -> Self:
        """Its strokes go, also from the disk. A model that is corrected keeps its own classes."""
        self.check_known([label])
        others = tuple(row for row in self.classes.rows if row.label != label)
        stays = not others or (label in self.start.labels and not self.from_scratch)
        if stays and label not in self.painted:
            raise InputError(
                "To be rid of a class of the model, give it the name of another, which merges them."
                if others
                else "The last class cannot be removed."
            )
        strokes = {id: each.without(label) for id, each in self.strokes.items()}
        return replace(self, strokes=strokes, classes=self.classes if stays else ClassTable(others))

    def fit(self, images: Images, *, coarser: bool) -> Fitted:
        """`coarser` is as for `fit_batch`."""
        painted = [
            images.canvas(id).under(self.strokes[id], trains=True)
            for id in images.ids
            if id in self.strokes and self.strokes[id].painted
        ]
        if self.from_scratch:
            if len(self.painted) < 2:
                raise InputError("Paint at least two classes, to teach them from scratch.")
            model = fit_batch(painted, replace(images.settings, classes="auto"), coarser=coarser)
        else:
            model = self._named(self.start)
            for inputs in painted:
                with inputs.named_in_errors():
                    model = apply_model(model, inputs).model
        return self._named(model)

    def _named(self, model: Fitted) -> Fitted:
        given = ClassTable.of(model.labels, self.classes).rows
        pairs = zip(model.class_table.rows, given, strict=True)
        rows = (replace(row, name=ours.name, colour=ours.colour) for row, ours in pairs)
        return model.with_class_table(ClassTable(tuple(rows)))


def plain(table: ClassTable) -> ClassTable:
    """Labels, names and colours alone, by ascending label."""
    rows = (Class(None, row.name, row.colour, row.label) for row in table.rows)
    return ClassTable(tuple(sorted(rows, key=lambda row: row.label)))

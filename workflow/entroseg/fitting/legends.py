"""A model's legend, from the names in its training zones and from the user's legend file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from entroseg.errors import InputError
from entroseg.io.inputs import OpenedInputs
from entroseg.legend import Entry, Legend, listed, name_key
from entroseg.prediction.fitted import Fitted


def name_zones(batch: Sequence[OpenedInputs], model: Fitted | None = None) -> dict[int, str]:
    """Number the zones that have only names, alike in all images, and give each number's name.

    A name keeps its number in the saved model, or in a legend file that has all of the names.
    """
    files = [inputs.zone_shapes for inputs in batch if inputs.zone_shapes]
    names = {n: name for file in files[::-1] if file.numbered for n, name in file.names.items()}
    unnumbered = [file for file in files if not file.numbered]
    wanted = {name_key(name): name for file in unnumbered for name in file.names.values()}
    numbers = {name_key(name): number for number, name in names.items()}
    legend = model.full_legend if model else Legend(tuple(batch[0].edits))
    if model or (not legend.merges and all(map(legend.label_named, wanted))):
        zones = dict(zip(model.labels, model.zone_labels or (), strict=False)) if model else {}
        found = {key: legend.label_named(key) for key in wanted}
        numbers |= {key: zones.get(label, label) for key, label in found.items() if label}
    taken = {*numbers.values(), *(model.labels if model else ())}
    taken.update(*(file.classes.tolist() for file in files if file.numbered))
    free = (number for number in count(1) if number not in taken)
    numbers |= {key: next(free) for key in sorted(wanted) if key not in numbers}
    for file in unnumbered:
        file.renumber({number: numbers[name_key(name)] for number, name in file.names.items()})
    return names | {numbers[key]: name for key, name in wanted.items()}


def final_legend(
    model: Fitted, zone_names: Mapping[int, str], inputs: OpenedInputs | None = None
) -> Legend | None:
    """The model's, with the zones' names, under the user's legend file. None if it is plain."""
    zones = dict(zip(model.labels, model.zone_labels or model.labels, strict=True))

    def named(entry: Entry) -> Entry:
        name = zone_names.get(zones[entry.label], "")
        return replace(entry, name=entry.name or name, zone=entry.zone or name)

    legend = Legend(tuple(map(named, model.full_legend.entries)))
    if inputs and inputs.edits:
        try:
            legend = legend.edited(inputs.edits)
        except InputError as error:
            raise InputError(f"{inputs.paths['legend']}: {error}") from None
    return None if legend == Legend.of(model.labels) else legend


def check_legend_is_whole(model: Fitted, inputs: OpenedInputs) -> None:
    """A legend that was written for another count of classes would name the wrong ones."""
    rows = [edit.label for edit in inputs.edits]
    if rows and sorted(rows) != sorted(model.labels):
        raise InputError(
            f"{inputs.paths['legend']}: it lists the classes {listed(rows)}, but the search found "
            f"{model.n_classes}. Give the model that it was written for with --model."
        )

"""A model's legend, from the names in its training zones and from the user's legend file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from entroseg.errors import InputError
from entroseg.io.inputs import Sample
from entroseg.legend import Entry, Legend, listed, name_key
from entroseg.prediction.fitted import Fitted


def name_zones(samples: Sequence[Sample], model: Fitted | None = None) -> dict[int, str]:
    """Number the zones that have only names, alike in all samples, and give each number's name.

    A name keeps its number in the saved model, or in a legend file that has all of the names.
    """
    files = [sample.zone_shapes for sample in samples if sample.zone_shapes]
    names = {n: name for file in files[::-1] if file.numbered for n, name in file.names.items()}
    unnumbered = [file for file in files if not file.numbered]
    wanted = {name_key(name): name for file in unnumbered for name in file.names.values()}
    numbers = {name_key(name): number for number, name in names.items()}
    legend = model.full_legend if model else Legend(tuple(samples[0].edits))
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
    model: Fitted, zone_names: Mapping[int, str], sample: Sample | None = None
) -> Legend | None:
    """The model's, with the zones' names, under the sample's legend file. None if it is plain."""
    zones = dict(zip(model.labels, model.zone_labels or model.labels, strict=True))

    def named(entry: Entry) -> Entry:
        name = zone_names.get(zones[entry.label], "")
        return replace(entry, name=entry.name or name, zone=entry.zone or name)

    legend = Legend(tuple(map(named, model.full_legend.entries)))
    if sample and sample.edits:
        inputs, rows = sample.inputs, [edit.label for edit in sample.edits]
        searched = not inputs.model and not inputs.zones and model.settings.classes == "auto"
        if searched and sorted(rows) != sorted(model.labels):
            raise InputError(
                f"{inputs.legend}: it lists the classes {listed(rows)}, but the search found "
                f"{model.n_classes}. Give the model that it was written for with --model."
            )
        try:
            legend = legend.edited(sample.edits)
        except InputError as error:
            raise InputError(f"{inputs.legend}: {error}") from None
    return None if legend == Legend.of(model.labels) else legend

"""The folder of a teaching. Every file in it appears whole or not at all."""

import csv
import io
import json
import os
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from entroseg.classes.table import Class, ClassTable
from entroseg.errors import InputError
from entroseg.io.atomic import atomic_folder, write_text
from entroseg.io.image_file import ImageFile
from entroseg.io.tables.legend import read_legend
from entroseg.io.tables.writer import as_text, write_json
from entroseg.io.write import Maps, map_name, write_maps
from entroseg.pipeline.launch import configure
from entroseg.pipeline.samples import Sample, gather_samples, with_parts
from entroseg.settings import Settings
from entroseg.viewer.lesson import Lesson
from entroseg.viewer.strokes import Strokes

_VERSION = 1
_STATE = "teaching.json"
_OURS = ("samples.csv", "legend.csv", "model.json", "start.json", "zones", "strokes")
# These inputs have become part of the teaching.
_TAKEN_IN = ("zones", "zones_frame", "zones_layer", "trained_on", "model", "legend")


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.sheet, self.legend, self.model, self.start, self._zones, self.strokes = (
            path / name for name in _OURS
        )
        self.is_new = not (path / _STATE).exists()
        if self.is_new and (taken := [name for name in _OURS if (path / name).exists()]):
            raise InputError(f"{path / taken[0]} would be replaced. Choose another folder.")
        self._lock = FileLock(path / ".teaching.lock", thread_local=False)

    def hold(self) -> None:
        """Two windows on one folder would overwrite each other's strokes."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"{self.path} is open in another window. Close that first.") from None

    def release(self) -> None:
        self._lock.release()

    @property
    def command(self) -> str:
        words = [self.sheet, "--model", self.model, "-o", self.path / "results"]
        return "entroseg run " + shlex.join(map(str, words))

    def read_state(self) -> dict[str, Any]:
        if self.is_new:
            return {}
        try:
            state = json.loads((self.path / _STATE).read_bytes())
        except ValueError as error:
            raise InputError(f"{self.path / _STATE} is damaged: {error}.") from error
        if state.get("version") != _VERSION:
            raise InputError(f"{self.path / _STATE} is of a later release of entroseg.")
        return state

    def write_lesson(self, lesson: Lesson, settings: Settings) -> None:
        """All but its strokes, which save themselves, and its tree, which never changes."""
        state = {"count": lesson.start.n_classes, "from_scratch": lesson.from_scratch}
        write_json({"version": _VERSION, **state, "settings": vars(settings)}, self.path / _STATE)
        rows = (
            {"label": n, "name": as_text(row.name), "colour": lesson.classes.colour(n)}
            for n, row in zip(lesson.classes.labels, lesson.classes.rows, strict=True)
        )
        _write_rows(self.legend, rows)

    def samples(
        self, images: Sequence[Path], reading: Mapping[str, Any], stack_folders: bool
    ) -> dict[str, Sample]:
        """Those of the folder's sheet, and then the images that are not among them yet."""

        def gathered(paths: Sequence[Path], **options: Any) -> dict[str, Sample]:
            config = configure(None, {"samples": list(paths), "output": self.path, **options})
            return with_parts(gather_samples(config), config)

        def place(sample: Sample) -> tuple[Any, ...]:
            given = sample.inputs
            return *(path.resolve() for path in given.images), given.frame, str(given.subimage)

        found = gathered([self.sheet]) if self.sheet.exists() else {}
        options = {"inputs": dict(reading), "batch": {"stack_folders": stack_folders}}
        known = {place(sample) for sample in found.values()}
        for id, sample in (gathered(images, **options) if images else {}).items():
            if place(sample) in known or self._holds(sample.inputs.images[0]):
                continue
            if id.casefold() in map(str.casefold, found):
                raise InputError(
                    f"{sample.inputs.title}: {self.sheet} already has another image called "
                    f"{sample.name!r}. Add this one there, with a name of its own."
                )
            found[id] = sample
        if not found:
            raise InputError(f"Name an image: {self.path} holds no teaching yet.")
        return found

    def write_sheet(self, samples: Mapping[str, Sample], zones: Mapping[str, Path]) -> None:
        def cell(value: Any, joint: str = ",") -> str:
            if isinstance(value, tuple):
                return joint.join(map(cell, value))
            return os.path.relpath(value, self.path.resolve()) if isinstance(value, Path) else value

        rows = []
        for id, sample in samples.items():
            cells = {
                k: v for k, v in vars(sample.inputs).items() if v is not None and k not in _TAKEN_IN
            }
            row = {
                key: cell(_texts(v), " + " if key == "image" else ",") for key, v in cells.items()
            }
            painted = cell(_texts(zones[id])) if id in zones else ""
            rows.append({"name": sample.name, **row, "trained_on": painted, **sample.notes})
        _write_rows(self.sheet, rows)

    def read_classes(self) -> ClassTable:
        rows = read_legend(self.legend).rows if self.legend.exists() else ()
        return ClassTable(tuple(Class(None, r.name, r.colour, r.number) for r in rows if r.number))

    def write_zones(self, id: str, strokes: Strokes, image: ImageFile, table: ClassTable) -> Path:
        suffix = map_name("labels", image).removeprefix("labels")
        path = self._zones / (id + suffix)
        # With no names, the zones mean the same after a class is renamed.
        colours = ClassTable(tuple(replace(row, name="") for row in table.rows))
        # A map may be a folder, or have a sidecar.
        with atomic_folder(self._zones / ".new") as staging:
            write_maps(staging / path.name, Maps([strokes], colours), image)
            if path.is_dir():
                path.replace(staging / "old")
            for written in list(staging.glob(f"{path.name}*")):
                written.replace(self._zones / written.name)
        shutil.rmtree(self._zones / ".new")
        return path

    def _holds(self, image: Path) -> bool:
        """The folder may lie among the images, and its zones are none of them."""
        return image.resolve().is_relative_to(self._zones.resolve())


def _texts(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_texts, value))
    return value.parent.resolve() / value.name if isinstance(value, Path) else str(value)


def _write_rows(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    rows, text = list(rows), io.StringIO()
    writer = csv.DictWriter(text, {key: None for row in rows for key in row}, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())

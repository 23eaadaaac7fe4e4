"""The samples of a batch, from files, folders and sample sheets."""

import glob
import hashlib
import logging
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from entroseg.errors import InputError
from entroseg.io.atomic import write_text
from entroseg.io.names import in_natural_order, listed, stem_of
from entroseg.io.tables.sheet import SHEET_SUFFIXES, read_sheet
from entroseg.pipeline.config import Config
from entroseg.pipeline.contents import Contents
from entroseg.pipeline.films import painted_frames
from entroseg.pipeline.finding import images_below
from entroseg.pipeline.records import STATE
from entroseg.pipeline.section import plain_key
from entroseg.pipeline.values import located, typed
from entroseg.schema import fields_of
from entroseg.settings import WITH_A_MODEL, Extras, Settings
from entroseg.steps.request import Inputs

MAX_SAMPLES = 100_000
_COLUMNS = ["name", *fields_of(Inputs), *fields_of(Settings), *fields_of(Extras)]
_EMPTY = ("na", "n/a", "#n/a")  # As R and spreadsheets write an empty cell.
_OTHER_WORKBOOKS = (".xls", ".ods")


@dataclass(frozen=True)
class Sample:
    name: str
    """The user's, or "" until one is made from the file's."""
    inputs: Inputs
    settings: Settings
    extras: Extras
    notes: dict[str, str] = field(default_factory=dict)
    """The sheet's other columns."""
    origin: str = ""
    teachers: tuple[Inputs, ...] = ()
    """The painted frames of its film, which teach the model of all its frames."""


def gather_samples(config: Config, paths: list[Path] | None = None) -> dict[str, Sample]:
    """The samples of `paths`, or else of the batch, by an id that is safe as a folder's name."""
    samples: list[Sample] = []
    seen: set[Path] = set()
    passed_over: list[Path] = []
    for path in dict.fromkeys(paths or config.samples):
        if path.suffix.casefold() in _OTHER_WORKBOOKS:
            raise InputError(f"{path}: save this workbook as .xlsx or CSV, and give that.")
        if path.suffix.casefold() in SHEET_SUFFIXES and not path.is_dir():
            found = list(_from_sheet(path, config))
        else:
            found = [
                Sample("", Inputs(image=image, **config.inputs), config.segmentation, config.extras)
                for image in images_below(
                    path, config.output, config.batch.stack_folders, passed_over
                )
            ]
        if not found:
            others = f" It holds {listed([each.name for each in passed_over])}." * bool(passed_over)
            raise InputError(f"{path}: there are no images in it.{others}")
        for sample in found:
            image = Path(os.path.normpath(sample.inputs.images[0]))
            if sample.origin or image not in seen:
                samples.append(sample)
                seen.add(image)
        if len(samples) > MAX_SAMPLES:
            raise InputError(f"{path}: a batch may have {MAX_SAMPLES:,} samples at most.")
    _warn_of_idle_settings(_idle_settings(samples))
    used = {path for sample in samples for path in sample.inputs.files.values()}
    _report(config.output, tuple(path for path in passed_over if path not in used))
    return _by_id(_named(_with_tiles_joined(samples, bool(config.inputs.get("mosaic")))))


def _with_tiles_joined(samples: list[Sample], of_the_batch: bool) -> list[Sample]:
    """Tiles become one sample. A row that alone is marked, and lists its tiles, is one already."""
    marked = [each for each in samples if each.inputs.mosaic]
    tiles = [
        s
        for s in marked
        if of_the_batch or not (s.inputs.images[1:] or s.inputs.images[0].is_dir())
    ]
    if len(tiles) < 2:
        return samples
    first = tiles[0]

    def choices(tile: Sample) -> dict[str, Any]:
        return vars(tile.inputs) | vars(tile.settings) | vars(tile.extras) | {"image": None}

    for tile in tiles:
        if key := next((k for k, v in choices(tile).items() if v != choices(first)[k]), None):
            raise InputError(
                f"{tile.origin or tile.inputs.title}: the tiles of a mosaic are one image, so they "
                f"need the same `{key}`. Polygons or a VRT can cover them all."
            )
    inputs = replace(
        first.inputs, image=tuple(path for tile in tiles for path in tile.inputs.images)
    )
    notes = {k: v for k, v in first.notes.items() if all(t.notes.get(k) == v for t in tiles)}
    joined = set(map(id, tiles))
    others = [each for each in samples if id(each) not in joined]
    return [replace(first, name="mosaic", inputs=inputs, notes=notes), *others]


def _idle_settings(samples: list[Sample]) -> tuple[str, ...]:
    """Those that are set for a sample with a saved model, and serve no other sample's fit."""
    usual, applied, fitted = vars(Settings()), set[tuple[str, Any]](), set[tuple[str, Any]]()
    for sample in samples:
        (applied if sample.inputs.model else fitted).update(vars(sample.settings).items())
    idle = {name for name, value in applied - fitted if value != usual[name]}
    return tuple(sorted(idle - set(WITH_A_MODEL)))


@cache
def _warn_of_idle_settings(names: tuple[str, ...]) -> None:
    """Unlike options they are not refused, since a config or a sheet may serve several runs."""
    for name in names:
        logging.getLogger("entroseg").warning(
            "`%s` has no effect on a sample with a saved `model`, which holds its settings.", name
        )


@cache
def _report(output: Path, passed_over: tuple[Path, ...]) -> None:
    """Once, though Snakemake may ask for the samples several times."""
    record = output / "logs" / "passed_over.txt"
    record.unlink(missing_ok=True)
    if passed_over:
        write_text(record, "".join(f"{path}\n" for path in passed_over))
        logging.getLogger("entroseg").warning(
            "Passing over %d files whose names are not those of images: %s. %s lists them. "
            "To segment one, name it.",
            len(passed_over),
            listed([path.name for path in passed_over]),
            record,
        )


def with_parts(samples: dict[str, Sample], config: Config) -> dict[str, Sample]:
    """Make a sample of each page, scene and frame. This reads the images' headers."""
    contents = Contents(config.output / STATE / "contents.json")
    names, split = {sample.name for sample in samples.values()}, []
    for sample in samples.values():
        films: dict[str, list[Sample]] = {}
        for suffix, choice in _parts_of(sample.inputs, contents):
            name = sample.name + suffix
            if suffix and name in names:
                name = sample.inputs.images[0].name + suffix
            part = replace(sample, name=name, inputs=replace(sample.inputs, **choice))
            films.setdefault(re.sub(r"-(frame|page)\d+$", "", suffix), []).append(part)
        for frames in films.values():
            split += _taught(frames, contents) if frames[1:] and sample.inputs.zones else frames
        if len(split) > MAX_SAMPLES:
            raise InputError(
                f"{sample.inputs.title}: a batch may have {MAX_SAMPLES:,} samples at most."
            )
    contents.save()
    return _by_id(_named(split))


def _taught(frames: list[Sample], contents: Contents) -> list[Sample]:
    painted = painted_frames([frame.inputs for frame in frames], contents)
    teachers, kept = tuple(frames[at].inputs for at in painted), set(painted)
    return [
        replace(frame, teachers=teachers, inputs=replace(frame.inputs, zones=None))
        if at not in kept
        else replace(frame, teachers=teachers)
        for at, frame in enumerate(frames)
    ]


def _parts_of(inputs: Inputs, contents: Contents) -> list[tuple[str, dict[str, Any]]]:
    def read() -> list[tuple[str, dict[str, Any]]]:
        from entroseg.io.parts import parts_of

        return [
            (suffix, {k: str(v) if isinstance(v, Path) else v for k, v in choice.items()})
            for suffix, choice in parts_of(inputs.image, **inputs.reading)
        ]

    digests = {
        str(path): contents.digests(path) if path.is_dir() else contents.digest(path)
        for path in inputs.images
    }
    return contents.remembered(["parts", digests, inputs.reading], read)


def _from_sheet(path: Path, config: Config) -> Iterator[Sample]:
    sheet = read_sheet(path, "image")
    _check_columns(path, sheet.columns)
    for line, row in sheet.rows.items():
        cells = {
            plain_key(heading): cell
            for heading, cell in row.items()
            if cell.casefold() not in _EMPTY or plain_key(heading) in ("name", "image")
        }
        origin = f"{path}, line {line}"
        try:
            if "image" not in cells:
                raise InputError("`image` is empty.")
            if sheet.delimiter != "," and re.fullmatch(r"\d+,\d+", cells.get("spacing", "")):
                raise InputError(f"`spacing` is {cells['spacing']}: part the axes with spaces.")
            image = _files_in(cells.pop("image"), path.parent)
            inputs, settings, extras = (
                typed(kind, {k: v for k, v in cells.items() if k in fields_of(kind)}, path.parent)
                for kind in (Inputs, Settings, Extras)
            )
            if not (config.inputs | inputs).get("mask"):
                inputs.setdefault("mask_exclude", None)  # The batch's is for the rows with a mask.
            yield Sample(
                cells.get("name", ""),
                Inputs(image=image, **config.inputs | inputs),
                replace(config.segmentation, **settings),
                replace(config.extras, **extras),
                {key: cell for key, cell in row.items() if plain_key(key) not in _COLUMNS},
                origin,
            )
        except InputError as error:
            raise InputError(f"{origin}: {error}") from None


def _files_in(cell: str, folder: Path) -> tuple[Path, ...]:
    """An image, or its band files: joined by ` + ` or `;`, or as a pattern such as `a/*_B?.TIF`."""
    if os.path.lexists(path := located(cell, folder)):
        return (path,)
    if len(names := re.split(r"\s\+\s|[;\n]", cell)) > 1:
        return tuple(f for name in names if name.strip() for f in _files_in(name.strip(), folder))
    found = glob.glob(cell.replace("\\", "/"), root_dir=folder)  # noqa: PTH207  (it may be absolute)
    return tuple(located(name, folder) for name in in_natural_order(found)) or (path,)


def _check_columns(path: Path, headings: list[str]) -> None:
    """Other columns are the user's notes, unless they look like a slip for one of ours."""
    keys = [plain_key(heading) for heading in headings]
    for heading, key in zip(headings, keys, strict=True):
        if keys.count(key) > 1:
            raise InputError(f"{path}: the column `{heading}` is there twice.")
        close = get_close_matches(key, _COLUMNS, n=1, cutoff=0.8) or [
            word for word in ("mask", "truth", "zones", "classes") if word in key.split("_")
        ]
        if close and key not in _COLUMNS and not key.startswith("note"):
            raise InputError(
                f"{path}: there is no column `{heading}`. Did you mean `{close[0]}`? "
                f"To keep it as a note, call it `note {heading}`."
            )
    if notes := [h for h, key in zip(headings, keys, strict=True) if key not in _COLUMNS]:
        logging.getLogger("entroseg").info(
            "Copying these columns to the summary as notes: %s.", ", ".join(notes)
        )


def _named(samples: list[Sample]) -> list[Sample]:
    """Name each sample after its file, with as much of the path as tells it from the others."""
    names = [sample.name or _stem(sample.inputs.images) for sample in samples]
    for depth in range(1, max(len(sample.inputs.images[0].parts) for sample in samples)):
        counts = Counter(names)
        names = [
            "/".join(sample.inputs.images[0].parts[-depth:])
            if counts[name] > 1 and not sample.name
            else name
            for sample, name in zip(samples, names, strict=True)
        ]
    first: dict[str, Sample] = {}
    for sample, name in zip(samples, names, strict=True):
        if first.setdefault(name, sample) is not sample:
            places = " and ".join(s.origin or s.inputs.title for s in (first[name], sample))
            raise InputError(f"{places}: both are the sample {name!r}. Give each its own `name`.")
    return [replace(sample, name=name) for sample, name in zip(samples, names, strict=True)]


def _stem(images: tuple[Path, ...]) -> str:
    """Band files are named by the words that they begin with, or else by their folder."""
    first = images[0]
    if len(images) > 1:
        shared = stem_of(first)
        while shared and not all(re.match(rf"{re.escape(shared)}[\W_]", i.name) for i in images):
            shared = re.sub(r"[\W_]*[^\W_]*$", "", shared, count=1)
        return shared or first.resolve().parent.name
    if first.is_dir():
        return re.sub(r"(\.ome)?\.zarr$", "", first.resolve().name)
    return stem_of(first)


def _by_id(samples: list[Sample]) -> dict[str, Sample]:
    """An id is the name, where that is safe in paths, wildcards and on case-blind disks."""
    counts = Counter(sample.name.casefold() for sample in samples)

    def id_of(name: str) -> str:
        safe = re.sub(r"[^A-Za-z0-9._-]+", "_", name)[:80].strip("._-")
        if safe == name and counts[name.casefold()] == 1:
            return name
        return f"{safe or 'sample'}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:8]}"

    return {id_of(sample.name): sample for sample in samples}

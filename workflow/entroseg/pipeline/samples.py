"""The samples of a batch, from files, folders and sample sheets."""

import hashlib
import logging
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

from entroseg.errors import InputError
from entroseg.io.formats import SUFFIXES, dicom_series, is_image
from entroseg.io.result_folder import result_files
from entroseg.io.sheet import SHEET_SUFFIXES, read_sheet
from entroseg.pipeline.config import Config
from entroseg.pipeline.folder import reserved
from entroseg.pipeline.records import STATE, digest_of
from entroseg.pipeline.section import plain_key
from entroseg.pipeline.values import hints_of, typed
from entroseg.settings import Settings
from entroseg.steps.request import Extras, Inputs

MAX_SAMPLES = 100_000
_COLUMNS = ["name", *hints_of(Inputs), *hints_of(Settings), *hints_of(Extras)]
_EMPTY = ("na", "n/a", "#n/a")  # As R and spreadsheets write an empty cell.
_WORKBOOKS = (".xlsx", ".xls", ".ods")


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


def gather_samples(config: Config, paths: list[Path] | None = None) -> dict[str, Sample]:
    """The samples of `paths`, or else of the batch, by an id that is safe as a folder's name."""
    samples: list[Sample] = []
    seen: set[Path] = set()
    for path in dict.fromkeys(paths or config.samples):
        if path.suffix.casefold() in _WORKBOOKS:
            raise InputError(f"{path}: save this workbook as CSV, and give that.")
        if path.suffix.casefold() in SHEET_SUFFIXES and not path.is_dir():
            found = list(_from_sheet(path, config))
        else:
            found = [
                Sample("", Inputs(image=image, **config.inputs), config.segmentation, config.extras)
                for image in (_images_in(path, config.output) if path.is_dir() else [path])
            ]
        if not found:
            raise InputError(f"{path}: there are no images in it.")
        for sample in found:
            image = Path(os.path.normpath(sample.inputs.images[0]))
            if sample.origin or image not in seen:
                samples.append(sample)
                seen.add(image)
        if len(samples) > MAX_SAMPLES:
            raise InputError(f"{path}: a batch may have {MAX_SAMPLES:,} samples at most.")
    return _by_id(_named(samples))


def _images_in(top: Path, output: Path) -> Iterator[Path]:
    """Every image below `top`, but for hidden files and the results of earlier runs.

    A link to nothing and a folder that cannot be listed are samples too, so that they are reported.
    """
    visited = set()
    unlisted: list[OSError] = []
    for name, folders, files in os.walk(top, followlinks=True, onerror=unlisted.append):
        folder = Path(name)
        if folder.resolve() in visited:
            folders.clear()
            continue
        visited.add(folder.resolve())
        ours = _results_in(folder)
        folders[:] = sorted(f for f in folders if not f.startswith(".") and f not in ours)
        every_series = dicom_series(folder)
        series = [members for members in every_series if len(members) > 1]
        slices = {path for members in series for path in members}
        others = [folder / file for file in sorted(files) if file not in ours]
        others = [path for path in others if path not in slices and _is_sample(path)]
        for members in series:
            yield folder if len(every_series) == 1 else _linked(members, output)
        yield from others
    yield from (Path(error.filename) for error in unlisted)


def _results_in(folder: Path) -> set[str]:
    """The names that entroseg wrote in a folder. All else there is the user's."""
    of_a_run = reserved(folder)
    return {*result_files(folder), *of_a_run, *["logs", "provenance"] * bool(of_a_run)}


def _is_sample(path: Path) -> bool:
    if path.exists() or path.name.startswith("."):
        return is_image(path)
    return not path.suffix or path.name.lower().endswith(SUFFIXES)


def _linked(members: list[Path], output: Path) -> Path:
    """A folder of links to one series, where several share a folder."""
    first = members[0]
    unique = digest_of([str(member) for member in members])[:16]
    folder = output.absolute() / STATE / "series" / unique / f"{first.parent.name}-{first.stem}"
    folder.mkdir(parents=True, exist_ok=True)
    for member in members:
        if not (folder / member.name).is_symlink():
            (folder / member.name).symlink_to(member)
    return folder


def _from_sheet(path: Path, config: Config) -> Iterator[Sample]:
    sheet = read_sheet(path)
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
            inputs, settings, extras = (
                typed(kind, {k: v for k, v in cells.items() if k in hints_of(kind)}, path.parent)
                for kind in (Inputs, Settings, Extras)
            )
            yield Sample(
                cells.get("name", ""),
                Inputs(**config.inputs | inputs),
                replace(config.segmentation, **settings),
                replace(config.extras, **extras),
                {key: cell for key, cell in row.items() if plain_key(key) not in _COLUMNS},
                origin,
            )
        except InputError as error:
            raise InputError(f"{origin}: {error}") from None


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
    names = [sample.name or _stem(sample.inputs.images[0]) for sample in samples]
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
            places = " and ".join(s.origin or str(s.inputs.image) for s in (first[name], sample))
            raise InputError(f"{places}: both are the sample {name!r}. Give each its own `name`.")
    return [replace(sample, name=name) for sample, name in zip(samples, names, strict=True)]


def _stem(image: Path) -> str:
    if image.is_dir():
        return image.resolve().name
    return re.sub(r"(\.nii|\.ome)?\.[a-z]\w*$", "", image.name, flags=re.IGNORECASE) or image.name


def _by_id(samples: list[Sample]) -> dict[str, Sample]:
    """An id is the name, where that is safe in paths, wildcards and on case-blind disks."""
    counts = Counter(sample.name.casefold() for sample in samples)

    def id_of(name: str) -> str:
        safe = re.sub(r"[^A-Za-z0-9._-]+", "_", name)[:80].strip("._-")
        if safe == name and counts[name.casefold()] == 1:
            return name
        return f"{safe or 'sample'}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:8]}"

    return {id_of(sample.name): sample for sample in samples}

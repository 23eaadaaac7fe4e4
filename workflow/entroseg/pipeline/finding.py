"""The images in a folder and its subfolders."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from entroseg.errors import InputError
from entroseg.io.formats import SUFFIXES, dicom_series, files_of, is_image, zarr
from entroseg.io.result_folder import result_files
from entroseg.pipeline.folder import reserved
from entroseg.pipeline.records import STATE, digest_of

_SIDECAR = re.compile(
    r"\..*|dicomdir|thumbs\.db|desktop\.ini|.*(_rpc\.txt|\.(aux\.xml|ovr|msk|hdr|prj|rpb|wld|(tf|pg|jg|j2)w))",
    re.IGNORECASE,
)


def images_below(
    top: Path, output: Path, stack_folders: bool, passed_over: list[Path]
) -> Iterator[Path]:
    """Every image below `top`, but for hidden files and the results of earlier runs.

    With `stack_folders`, the files of a folder are together one image. A link to nothing and a
    folder that cannot be listed are samples too, so that they are reported. Files that are no
    images, nor their sidecars, are added to `passed_over`.
    """
    if not top.is_dir() or zarr.is_store(top):
        yield top
        return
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
        stores = [folder / each for each in folders if zarr.is_store(folder / each)]
        folders[:] = [each for each in folders if folder / each not in stores]
        every_series = dicom_series(folder)
        series = [members for members in every_series if len(members) > 1]
        slices = {path for members in series for path in members}
        others = [folder / file for file in sorted(files) if file not in ours]
        entries = [path for path in others if path not in slices]
        others = [path for path in entries if _is_sample(path)]
        taken = set(others)
        passed_over += [p for p in entries if p not in taken and not _SIDECAR.fullmatch(p.name)]
        for members in series:
            yield folder if len(every_series) == 1 else _linked(members, output)
        yield from [folder] if stack_folders and others[1:] and not every_series else _once(others)
        yield from stores
    yield from (Path(error.filename) for error in unlisted)


def _once(images: list[Path]) -> Iterator[Path]:
    """Any file of an OME data set opens all of it."""
    covered: set[Path] = set()
    for image in images:
        if image not in covered:
            yield image
            if ".ome." in image.name.lower():
                with suppress(InputError, OSError):
                    covered.update(files_of(image))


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

"""Names of files, bands and scenes: their order, what tells them apart, and which one is meant."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from entroseg.errors import InputError

Named = TypeVar("Named", str, Path)
_MOST_LISTED = 16


def in_natural_order(names: Iterable[Named]) -> list[Named]:
    """slice2 before slice10."""
    from natsort import natsorted, ns

    return natsorted(sorted(names), key=str, alg=ns.IGNORECASE)


def stem_of(path: Path) -> str:
    """The name without its suffix, of which `.nii.gz` and `.ome.tif` are one."""
    return re.sub(r"(\.nii|\.ome)?\.[a-z]\w*$", "", path.name, flags=re.IGNORECASE) or path.name


def words_of(name: str) -> list[str]:
    """For comparing names: in small letters, and with B02 as b2."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<!\d)0+(?=\d)", "", name.casefold()))


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """What is left of each path without the words that all share: B4 of LC08_SR_B4.TIF."""
    stems = [stem_of(path) for path in paths]
    if len(set(stems)) < len(stems):
        stems = [str(path.absolute().with_name(s)) for path, s in zip(paths, stems, strict=True)]
    words = [re.findall(r"[^\W_]+", stem) or [stem] for stem in stems]
    shortest = min(map(len, words))
    start = min(_shared(words), shortest - 1)
    end = min(_shared([each[::-1] for each in words]), shortest - 1 - start)
    if start and any(each[start].isdecimal() for each in words):
        start -= 1  # A bare number would be taken for the band's place.
    return ["_".join(each[start : len(each) - end]) for each in words]


def _shared(lists: list[list[str]]) -> int:
    """How many words they all begin with."""
    alike = [len(set(words)) == 1 for words in zip(*lists, strict=False)]
    return [*alike, False].index(False)


def matching(wanted: str, names: Sequence[str]) -> list[int]:
    """The names that are `wanted`, or else those that have it among their words."""
    sought, known = words_of(wanted), [words_of(name) for name in names]
    if exact := [at for at, name in enumerate(names) if name == wanted]:
        return exact
    return [at for at, words in enumerate(known) if sought and words == sought] or [
        at
        for at, words in enumerate(known)
        if sought and any(words[n : n + len(sought)] == sought for n in range(len(words)))
    ]


def index_of(wanted: int | str, names: Sequence[str], kind: str) -> int:
    """The place of a band or a scene that is given by its name, or counted from 1."""
    plural = plural_of(kind)
    if not isinstance(wanted, str):
        if not 1 <= wanted <= len(names):
            raise InputError(
                f"it has no {kind} {wanted}: its {plural} are numbered 1 to {len(names)}."
            )
        return wanted - 1
    found = matching(wanted, names)
    if len(found) > 1:
        raise InputError(
            f"{wanted!r} could be any of its {plural} {listed([names[n] for n in found])}."
        )
    if not found:
        known = f"are {listed(names)}" if any(names) else f"have numbers, from 1 to {len(names)}"
        raise InputError(f"it has no {kind} {wanted!r}: its {plural} {known}.")
    return found[0]


def plural_of(kind: str) -> str:
    return kind.removesuffix("s") + "s"


def listed(names: Sequence[str]) -> str:
    shown = [name or str(n) for n, name in enumerate(names[:_MOST_LISTED], start=1)]
    return ", ".join(shown) + (", ..." if len(names) > _MOST_LISTED else "")


def image_title(paths: Sequence[Path]) -> str:
    """An image of one file or several, as messages name it."""
    return f"{paths[0]} and {len(paths) - 1} more" if paths[1:] else str(paths[0])


def image_roles(paths: Sequence[Path]) -> dict[str, Path]:
    """Its files under the keys of a summary's `inputs`: image, image_2 and so on."""
    return {f"image_{n}" if n > 1 else "image": path for n, path in enumerate(paths, start=1)}

"""The pages, scenes and frames of an image, each of which is a sample in a batch."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from entroseg.errors import InputError
from entroseg.io.choice import Undecided
from entroseg.io.read import open_image


class Part(NamedTuple):
    suffix: str
    """For the sample's name, such as `-page02`."""
    choice: dict[str, Any]
    """The arguments of `open_image` that pick it."""


def parts_of(image: Path | Sequence[Path], **reading: Any) -> list[Part]:
    """What `reading`, the options of `open_image`, leaves to choose.

    An image that cannot be opened is one part, whose own job reports the cause.
    """
    try:
        open_image(image, **reading)
    except Undecided as several:
        parts = []
        for suffix, choice in zip(_suffixes(several), several.choices, strict=True):
            inner = [Part("", {})]
            if several.kind not in ("page", "frame"):
                inner = parts_of(**{"image": image, **reading, **choice})
            parts += [Part(suffix + part.suffix, choice | part.choice) for part in inner]
        return parts
    except InputError:
        pass
    return [Part("", {})]


def _suffixes(several: Undecided) -> list[str]:
    """Their own names where those tell them apart, and else numbers that sort in order."""
    names = [re.sub(r"[\W_]+", "_", name).strip("_") for name in several.names]
    if all(name and not name.isdecimal() for name in names) and len(set(names)) == len(names):
        return [f"-{name}" for name in names]
    digits = len(str(len(names)))
    return [f"-{several.kind}{number:0{digits}}" for number in range(1, len(names) + 1)]

"""Which of a file's images is meant. The first is never assumed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from entroseg.errors import InputError
from entroseg.io.names import index_of, listed, plural_of


class Undecided(InputError):
    """The file holds several images, and nothing picks one. A batch takes each."""

    def __init__(
        self,
        message: str,
        kind: str = "",
        names: Sequence[str] = (),
        choices: Sequence[dict[str, Any]] = (),
    ) -> None:
        super().__init__(message)
        self.kind, self.names = kind, names
        self.choices = choices
        """For each image, the arguments that pick it."""


class Scene(NamedTuple):
    """A page, series, well or variable: an image with a shape of its own."""

    index: int = 0  # type: ignore[assignment]
    total: int = 1
    kind: str = "scene"
    name: str = ""


@dataclass(frozen=True)
class Choice:
    subimage: int | str | None = None
    frame: int | None = None
    """It picks a page too."""
    stack: bool = False
    """Whether pages are known to be the planes of one array."""

    def pick(self, names: Sequence[str], kind: str, paths: Sequence[Path] | None = None) -> Scene:
        """`paths` are given where each scene can be opened by itself."""
        if len(names) < 2 and not isinstance(self.subimage, str):
            return Scene()
        wanted = self.frame if self.subimage is None and kind == "page" else self.subimage
        if wanted is not None:
            index = index_of(wanted, names or [""], kind)
            return Scene(index, len(names), kind, names[index])
        ways = {"variable": ", --bands takes several as bands", "page": ", --axes ZYX stacks them"}
        raise Undecided(
            f"it holds {len(names)} {plural_of(kind)}{f' ({listed(names)})' * any(names)}. "
            f"--subimage picks one{ways.get(kind, '')}, and `entroseg run` takes each.",
            kind,
            names,
            [{"image": path} for path in paths or ()]
            or [{"subimage": number} for number in range(1, len(names) + 1)],
        )

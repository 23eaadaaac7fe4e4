"""One image to its results."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from entroseg.compiled.threads import meanwhile
from entroseg.io.read import open_image
from entroseg.io.windows import SCRATCH_MEMORY, Scratch
from entroseg.settings import Extras, Settings
from entroseg.steps.request import DEFAULTS, NO_EXTRAS, Inputs

if TYPE_CHECKING:
    from entroseg.figures.thumbnails import Preview


def segment_image(
    inputs: Inputs,
    out: str | Path,
    settings: Settings = DEFAULTS,
    extras: Extras = NO_EXTRAS,
    *,
    memory: int | None = None,
    preview: "Preview | None" = None,
) -> dict[str, Any]:
    """Write an image's results to the folder `out`, and return its summary.

    `memory`, in bytes, decides how many tiles are worked on at once, and never the results. A saved
    model in `inputs` brings its own settings, but `classes`, `beta` and `adapt` may change.
    `preview` asks for the pictures of a batch's report.
    """
    scratch = Scratch(Path(out))
    image = open_image(inputs.images, scratch=scratch, **inputs.reading)
    scratch.make_room(image.scratch_bytes, memory)
    # Importing numba and the method takes as long as decoding what the scratch holds in memory.
    is_cheap = image.stored.block_bytes <= SCRATCH_MEMORY // 8
    with meanwhile(image.decoding_tasks() if is_cheap else (), threads=1):
        from entroseg.steps.opening import with_companions
        from entroseg.steps.segment_opened import segment_opened

    opened = with_companions(image, inputs, scratch)
    return segment_opened(opened, Path(out), settings, extras, memory, preview)

"""Strokes on some frames of a film teach all of it, and belong to those frames alone."""

import logging
import re
from collections.abc import Sequence

from entroseg.errors import InputError
from entroseg.pipeline.contents import Contents
from entroseg.steps.request import Inputs


def painted_frames(frames: Sequence[Inputs], contents: Contents) -> list[int]:
    """The places, from 0, of the frames that the zones were drawn on."""
    first, every = frames[0], list(range(len(frames)))
    assert first.zones is not None
    if first.zones_frame == "all":
        return every
    files = [contents.digests(path) for path in (*first.images, first.zones)]
    question = ["painted", files, [frame.reading for frame in frames]]
    if (painted := contents.remembered(question, lambda: _in_a_stack(frames))) is not None:
        return list(painted) or every  # If none is, each frame's job says so.
    named = re.search(r"(?:frame|page)[ _-]?(\d+)", first.zones.name, re.IGNORECASE)
    number = first.zones_frame or (int(named[1]) if named else 1)
    if not 1 <= number <= len(frames):
        raise InputError(
            f"{first.zones}: {first.title} has no frame {number}, but 1 to {len(frames)}."
        )
    if not first.zones_frame and not named:
        logging.getLogger("entroseg").warning(
            f"Taking {first.zones.name} as drawn on the first frame. --zones-frame names another."
        )
    return [number - 1]


def _in_a_stack(frames: Sequence[Inputs]) -> list[int] | None:
    """None if the zones are one flat map, or cannot be read."""
    from entroseg.classes.zones import Zones
    from entroseg.io.label_file import LabelFile
    from entroseg.io.read import open_image
    from entroseg.io.vectors import is_vector
    from entroseg.io.windows import Scratch

    painted = []
    for at, frame in enumerate(frames):
        if frame.zones is None or is_vector(frame.zones):
            return None
        try:
            zones = LabelFile(frame.zones, Scratch(), like=open_image(frame.image, **frame.reading))
            if zones.file.position is None:
                return None
            painted += [at] * bool(Zones.of_raster(zones).classes)
        except InputError:
            if not at:
                return None
            painted.append(at)  # Its job names the fault.
    return painted

"""A DICOM Segmentation as one label map. highdicom joins its segments and fills empty slices."""

from pathlib import Path

import highdicom
import numpy as np

from entroseg.classes.table import Class
from entroseg.io.geometry import Geometry
from entroseg.io.stored import Stored


def read_segments(path: Path) -> Stored:
    """Where segments overlap, the one with the higher number lies on top."""
    file = highdicom.seg.segread(path)
    volume = file.get_volume(combine_segments=True, skip_overlap_checks=True)
    affine = np.diag([-1.0, -1, 1, 1]) @ volume.affine[:, [2, 1, 0, 3]]
    return Stored(
        format="DICOM Segmentation",
        axes="ZYX",
        shape=volume.array.shape,
        dtype=volume.array.dtype,
        read=volume.array.__getitem__,
        geometry=Geometry(kind="medical", affine=affine, axes_reversed=True),
        spacing=dict(zip("ZYX", volume.spacing, strict=True)),
        unit="mm",
        classes=[Class(each.SegmentNumber, each.SegmentLabel) for each in file.SegmentSequence],
        sparse=True,
    )

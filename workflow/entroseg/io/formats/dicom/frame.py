"""One plane of a DICOM file, with the attributes that old and enhanced files keep apart."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydicom.uid import ParametricMapStorage

# By keyword, the functional group in which an enhanced file keeps it.
_CONTRAST = {
    "EchoNumbers": "MREchoSequence",
    "EchoTime": "MREchoSequence",
    "EffectiveEchoTime": "MREchoSequence",
    "InversionTime": "MRModifierSequence",
    "DiffusionBValue": "MRDiffusionSequence",
    "ImageType": "MRImageFrameTypeSequence",
    "FrameType": "MRImageFrameTypeSequence",
    "ComplexImageComponent": "MRImageFrameTypeSequence",
    "ReferencedSegmentNumber": "SegmentIdentificationSequence",
}
_ORDER = {
    "TemporalPositionIdentifier": "FrameContentSequence",
    "TemporalPositionIndex": "FrameContentSequence",
    "InstanceNumber": "FrameContentSequence",
    "TriggerTime": "CardiacSynchronizationSequence",
    "AcquisitionNumber": "FrameContentSequence",
    "AcquisitionTime": "FrameContentSequence",
}


@dataclass(frozen=True)
class Frame:
    file: Any
    header: Any
    index: int

    def value(self, group: str, keyword: str) -> Any:
        """From this frame's functional group, or the shared one, or the header itself."""
        own = self.header.get("PerFrameFunctionalGroupsSequence") or []
        shared = self.header.get("SharedFunctionalGroupsSequence") or []
        groups = [*own[self.index : self.index + 1], *shared, self.header]
        places = [item for holder in groups for item in holder.get(group) or []] + [self.header]
        if self.is_spect:
            places += self.header.get("DetectorInformationSequence") or []
        values = (place.get(keyword) for place in places)
        return next((value for value in values if value not in (None, "")), None)

    def get(self, group: str, keyword: str) -> np.ndarray | None:
        value = self.value(group, keyword)
        return None if value is None else np.array(value, float).ravel()

    @cached_property
    def is_spect(self) -> bool:
        """Reconstructed nuclear medicine, whose position is that of its first slice."""
        kinds = self.header.get("ImageType") or ()
        return "RECON TOMO" in kinds or "RECON GATED TOMO" in kinds

    @cached_property
    def rescale(self) -> tuple[float, float]:
        slope = self.get("PixelValueTransformationSequence", "RescaleSlope")
        intercept = self.get("PixelValueTransformationSequence", "RescaleIntercept")
        if self.header.get("SOPClassUID") == ParametricMapStorage:
            names = ("RealWorldValueSlope", "RealWorldValueIntercept")
            real = [self.get("RealWorldValueMappingSequence", name) for name in names]
            slope, intercept = (slope, intercept) if real[0] is None else real
        dose = float(self.header.get("DoseGridScaling") or 1)
        return dose if slope is None else slope[0], 0.0 if intercept is None else intercept[0]

    @cached_property
    def orientation(self) -> np.ndarray | None:
        return self.get("PlaneOrientationSequence", "ImageOrientationPatient")

    @cached_property
    def position(self) -> np.ndarray | None:
        position = self.get("PlanePositionSequence", "ImagePositionPatient")
        offsets = self.header.get("GridFrameOffsetVector")
        if position is None or self.orientation is None or not offsets:
            return position
        normal = np.cross(self.orientation[:3], self.orientation[3:])
        return position + normal * (offsets[self.index] - offsets[0])

    @cached_property
    def contrast(self) -> dict[str, tuple[float, str]]:
        """What all the slices of one volume have in common."""
        return {name: _sortable(self.value(group, name)) for name, group in _CONTRAST.items()}

    @cached_property
    def order(self) -> tuple[Any, ...]:
        """Sorts the frames that lie at one position."""
        times = (_sortable(self.value(group, name)) for name, group in _ORDER.items())
        return *self.contrast.values(), *times, self.index


def _sortable(value: Any) -> tuple[float, str]:
    if isinstance(value, int | float):
        return round(float(value), 2), ""
    return 0, "" if value is None else str(value)

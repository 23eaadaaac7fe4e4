"""Some of a model's training examples, from which a correction retrains it."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from entroseg.features.arrays import Array


@dataclass(frozen=True, eq=False)
class KeptExamples:
    """Their features are rounded to a byte each, which keeps a saved model small."""

    codes: str
    """The bytes of (planes, N), in base 64."""
    lows: Array
    steps: Array
    """A value is its plane's low, plus its byte times the plane's step."""
    labels: tuple[int, ...]
    places: tuple[tuple[int, int, int, int], ...]
    """Of each: its image among `images`, and z, y and x."""
    images: tuple[str, ...]

    @classmethod
    def of(
        cls, points: np.ndarray, labels: np.ndarray, places: np.ndarray, images: tuple[str, ...]
    ) -> Self:
        lows, steps = points.min(axis=1).astype(float), np.ptp(points, axis=1) / 255.0 + 1e-30
        codes = np.rint((points - lows[:, None]) / steps[:, None]).astype(np.uint8)
        text, sites = base64.b64encode(codes.tobytes()).decode(), map(tuple, places.T.tolist())
        return cls(text, lows, steps.astype(float), tuple(labels.tolist()), tuple(sites), images)

    @property
    def points(self) -> np.ndarray:
        codes = np.frombuffer(base64.b64decode(self.codes), np.uint8).reshape(len(self.lows), -1)
        return (self.lows[:, None] + self.steps[:, None] * codes).astype(np.float32)

    def faults(self, planes: int, classes: int) -> Iterator[str]:
        count = len(self.labels)
        if self.points.shape != (planes, count) or len(self.places) != count:
            yield "its examples and its features disagree in size"
        images = {place[0] for place in self.places}
        if set(self.labels) != set(range(classes)) or not images <= set(range(len(self.images))):
            yield "a class or an image of its examples is out of range"

"""The images of a teaching. Each is opened when it is first needed."""

from collections.abc import Mapping
from dataclasses import replace
from threading import RLock

from entroseg.errors import InputError
from entroseg.io.inputs import OpenedInputs
from entroseg.io.windows import Scratch
from entroseg.pipeline.samples import Sample
from entroseg.settings import Settings
from entroseg.steps.opening import open_inputs
from entroseg.viewer.canvas import Canvas


class Images:
    def __init__(self, samples: Mapping[str, Sample], settings: Settings) -> None:
        self.samples, self.settings, self.ids = samples, settings, list(samples)
        self._canvases, self._scratch, self._opening = dict[str, Canvas](), Scratch(), RLock()

    def id(self, image: str | None) -> str:
        """By default the first."""
        if image is not None and image not in self.samples:
            raise InputError(f"There is no image {image!r}. The first is {self.ids[0]!r}.")
        return image or self.ids[0]

    def as_given(self, id: str) -> OpenedInputs:
        """With the zones and the legend that the user brought."""
        return open_inputs(self.samples[id].inputs, self._scratch)

    def canvas(self, image: str | None = None) -> Canvas:
        with self._opening:
            if (id := self.id(image)) not in self._canvases:
                given = replace(self.samples[id].inputs, truth=None, zones=None, trained_on=None)
                canvas = Canvas(open_inputs(replace(given, model=None, legend=None), self._scratch))
                with canvas.named_in_errors():
                    canvas.load(self.settings)
                self._canvases[id] = canvas
            return self._canvases[id]

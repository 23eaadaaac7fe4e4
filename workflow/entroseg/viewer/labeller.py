"""From a lesson to its model and its views, without doing again what the last one left."""

from threading import RLock

import numpy as np

from entroseg.fitting.applying import apply_model
from entroseg.memo import Memo
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.labelling import Labelling
from entroseg.prediction.misfit import misfit
from entroseg.source import Window
from entroseg.viewer.images import Images
from entroseg.viewer.lesson import Lesson
from entroseg.viewer.view import View

_MEMO_BYTES = 500 << 20


class Labeller:
    """One thread at a time fits."""

    def __init__(self, images: Images) -> None:
        self.memo, self.working, self._images = Memo(_MEMO_BYTES), RLock(), images
        self._fitted: tuple[Lesson, Fitted] | None = None
        self._last: tuple[Lesson, str, View] | None = None

    def model(self, lesson: Lesson) -> Fitted:
        with self.working, self.memo.in_use():
            return lesson.fit(self._images, coarser=True)

    def view(self, lesson: Lesson, id: str, window: Window) -> View:
        with self.working:
            before = None
            if self._last and (self._last[1], self._last[2].window) == (id, window):
                if self._last[0] is lesson:
                    return self._last[2]
                before = self._last[2].latest_labels
            self.memo.round += 1
            self._last = lesson, id, self._view(lesson, id, window, before)
            return self._last[2]

    def badness(self, lesson: Lesson, id: str, window: Window) -> tuple[float, float]:
        """The misfit, and the mean uncertainty."""
        with self.working:
            view = self._view(lesson, id, window, None)
        doubt = float(view.uncertainty.mean())
        pixels = np.bincount(view.unmerged.ravel(), minlength=256)
        return misfit(view.labelling, pixels) or 0.0, doubt

    def _view(self, lesson: Lesson, id: str, window: Window, before: np.ndarray | None) -> View:
        return View(self._labelling(lesson, id), window, lesson.strokes.get(id), self.memo, before)

    def _labelling(self, lesson: Lesson, id: str) -> Labelling:
        with self.memo.in_use():
            if self._fitted is None or self._fitted[0] is not lesson:
                self._fitted = lesson, lesson.fit(self._images, coarser=False)
            inputs = self._images.canvas(id).under(lesson.strokes.get(id))
            with inputs.named_in_errors():
                labelling = apply_model(self._fitted[1], inputs)
                if lesson.from_scratch and labelling.adaptation.pixel_ratios:
                    return apply_model(self.model(lesson), inputs)
        return labelling

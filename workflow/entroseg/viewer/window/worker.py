"""One thread for all that takes time."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from qtpy.QtCore import QObject, Qt, Signal

from entroseg.errors import InputError


class Worker(QObject):
    """Jobs run in order, and each hands its result to the window's thread."""

    failed = Signal(str)
    _finished = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self._pool, self._latest = ThreadPoolExecutor(1), dict[str, Future[Any]]()
        self.waiting = 0
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def start(self, kind: str, job: Callable[[], Any], then: Callable[[Any], None]) -> None:
        """It takes the place of a job of the same kind that has not begun."""
        self.cancel(kind)
        self.waiting += 1
        self._latest[kind] = future = self._pool.submit(job)
        future.add_done_callback(lambda done: self._finished.emit(done, then))

    def cancel(self, kind: str) -> None:
        if kind in self._latest:
            self._latest[kind].cancel()

    def stop(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _deliver(self, future: Future[Any], then: Callable[[Any], None]) -> None:
        try:
            if not future.cancelled():
                then(future.result())
        except (InputError, OSError) as error:
            self.failed.emit(str(error))
        finally:
            self.waiting -= 1

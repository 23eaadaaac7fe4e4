"""Time one case in this process: `python -m benchmarks.speed.measurement GROUP INDEX FILE`."""

import ctypes
import json
import re
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import psutil

from benchmarks.stopwatch import clocks

ENOUGH_SECONDS = 1.5
MOST_RUNS = 15


def measure(case):
    """The fastest of a few runs, and the first one's peak memory above the warmed process."""
    job = case.prepare()
    (job.warm or job.run)()
    held = _reset_peak()
    watcher = _ProgramWatcher()
    if case.programs:
        watcher.start()
    output, wall, cpu = _timed(job.run)
    peak = _memory("self", "VmHWM") - held + watcher.finish()
    times = [(wall, cpu - watcher.cpu_seconds)]
    figures = job.score(output) if job.score else {}
    del output
    while len(times) < (MOST_RUNS if sum(t[0] for t in times) < ENOUGH_SECONDS else case.runs):
        times.append(_timed(job.run)[1:])
    wall, cpu = map(min, zip(*times, strict=True))
    row = {"seconds": cpu if case.clock == "cpu" else wall, "peak_mb": peak / 1e6} | figures
    if job.pixels:
        row["ns_per_pixel"] = 1e9 * row["seconds"] / job.pixels
        row["bytes_per_pixel"] = peak / job.pixels
    return row


def _timed(run):
    before = clocks()
    output = run()
    return output, *(now - then for now, then in zip(clocks(), before, strict=True))


def _memory(process, field):
    found = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{process}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def _reset_peak():
    """Give back freed memory, which the job could otherwise use unseen, and restart the record."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _memory("self", "VmRSS")


class _ProgramWatcher(threading.Thread):
    """Polls the peak of each child program. `ru_maxrss` would start from this process's own."""

    def __init__(self):
        super().__init__(daemon=True)
        self._done, self._peak, self.cpu_seconds = threading.Event(), 0, 0.0

    def run(self):
        this = psutil.Process()
        while not self._done.wait(0.02):
            for child in this.children(recursive=True):
                with suppress(OSError, psutil.Error):
                    if child.cmdline() != this.cmdline():
                        self._peak = max(self._peak, _memory(child.pid, "VmHWM"))
        self.cpu_seconds = time.thread_time()

    def finish(self):
        self._done.set()
        if self.is_alive():
            self.join()
        return self._peak


if __name__ == "__main__":
    group, index, file = sys.argv[1:]
    case = import_module(f"benchmarks.speed.groups.{group}").CASES[int(index)]
    Path(file).write_text(json.dumps(measure(case), default=float))

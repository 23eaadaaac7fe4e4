"""A progress bar for Snakemake, as its logger plugin: `snakemake --logger entroseg`."""

import logging
import sys
from pathlib import PurePath
from typing import Any

from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

JOB_TITLES: dict[str, str] = {}
"""What to call the jobs that write a file, or into a folder. The rules fill it in."""

_PIPED_LINES = 40
_BAR = "{percentage:3.0f}%|{bar:20}| {n}/{total} jobs, {elapsed}  {desc}"


class ProgressHandler(LogHandlerBase):
    """Shows the progress, and warnings and errors in full. Snakemake's log file keeps the rest.

    Without a terminal, it prints a line each time the run has gone a little further.
    """

    writes_to_stream = has_filter = True
    writes_to_file = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        self._bar: Any = None
        self._titles: dict[int, str] = {}
        self._latest = ""
        self._printed = 0

    def emit(self, record: logging.LogRecord) -> None:
        facts = vars(record)
        match facts.get("event"):
            case _ if record.levelno >= logging.WARNING or record.msg == NOTHING_TO_BE_DONE_MSG:
                self._write(self.format(record))
            case LogEvent.RUN_INFO if "stats" in facts:
                self._draw(0, facts["stats"]["total"])
            case LogEvent.JOB_INFO if facts["output"]:
                self._titles[facts["jobid"]] = _title(facts["output"][0], facts["rule_name"])
                if self._bar is not None:
                    self._bar.set_description_str(self._titles[facts["jobid"]])
            case LogEvent.JOB_FINISHED:
                self._latest = self._titles.pop(facts["job_id"], "")
            case LogEvent.PROGRESS:
                self._draw(facts["done"], facts["total"])

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        super().close()

    def _draw(self, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            if (lines := _PIPED_LINES * done // total) > self._printed:
                self._printed = lines
                self._write(f"{done}/{total} jobs  {self._latest}".rstrip())
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(total=total, bar_format=_BAR, dynamic_ncols=True)
        self._bar.n, self._bar.total = done, total
        self._bar.set_description_str("" if done == total else self._bar.desc)

    def _write(self, text: str) -> None:
        (print if self._bar is None else self._bar.write)(text, file=sys.stderr)


def _title(output: str, rule: str) -> str:
    places = map(str, [PurePath(output), *PurePath(output).parents])
    return next((JOB_TITLES[place] for place in places if place in JOB_TITLES), rule)

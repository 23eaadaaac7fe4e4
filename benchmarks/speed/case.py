"""What a group of the benchmark is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any


@dataclass(frozen=True)
class Job:
    """The work to time, with its inputs already in memory."""

    run: Callable[[], Any]
    warm: Callable[[], Any] | None = None
    """The same work on a small input, to import and compile. Without it, `run` goes first."""
    score: Callable[[Any], dict[str, Any]] | None = None
    """Further columns, such as accuracy or energy, from what `run` returned."""
    pixels: int | None = None


@dataclass(frozen=True)
class Case:
    """One row. It runs in a process of its own."""

    name: str
    prepare: Callable[[], Job]
    threads: int = 1
    clock: str = "cpu"
    """"cpu", which includes child programs, or "wall", for threads and start-up."""
    programs: bool = False
    """Whether the job starts other programs. The largest one's memory is then added."""
    runs: int = 1
    """The fewest, however long they take. The fastest counts."""


@dataclass(frozen=True)
class Target:
    """A bound on a figure that is computed from the rows, which come as {case name: row}."""

    name: str
    figure: Callable[[dict[str, dict]], float]
    at_least: float | None = None
    at_most: float | None = None


def ratio(top, bottom, column="seconds"):
    return lambda rows: rows[top][column] / rows[bottom][column]


def difference(first, second, column):
    return lambda rows: rows[first][column] - rows[second][column]


def value(case, column):
    return lambda rows: rows[case][column]


def at_each_side(sides, library, methods, commanding, lines):
    """The cases `library(method, side)` and `commanding(line, side)`. Those two go by name."""
    cases = []
    for side in sides:
        for name, method in methods.items():
            cases.append(Case(f"{side}: library, {name}", partial(library, method, side)))
        for name, line in lines.items():
            cases.append(Case(f"{side}: {name}", partial(commanding, line, side), programs=True))
    return cases

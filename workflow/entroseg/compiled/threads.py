"""One pool of threads for all kernels. Work is cut the same way at any thread count."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from entroseg.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Below this, waking a thread costs more than it saves.
_BLOCK_PIXELS = 1 << 18
_TILES_PER_THREAD = 8

# numba's own rule, without the fifth of a second that importing it takes.
_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
_threads = int(os.environ.get("NUMBA_NUM_THREADS") or _cores or 1)
_state = threading.local()


def set_threads(count: int) -> None:
    """Set the number of threads, which never changes a result.

    Parameters
    ----------
    count
        1 or more. The default is NUMBA_NUM_THREADS, or else every core.

    Examples
    --------
    >>> import entroseg
    >>> entroseg.set_threads(2)
    """
    global _threads
    if count < 1:
        raise InputError(f"The number of threads must be 1 or more, not {count}.")
    _threads = count


def get_threads() -> int:
    return _threads


def map_threads(function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """Apply `function` to each item, on all threads, in order. Nested calls stay on one thread."""
    return list(_in_order(function, list(items)))


def each_tile(
    work: Callable[[Item], Outcome], windows: Sequence[Item], doing: str
) -> Iterator[Outcome]:
    """As `map_threads`, but only a few tiles ahead of the caller, and with a bar on a terminal."""
    outcomes = _in_order(work, windows)
    if len(windows) <= _threads * _TILES_PER_THREAD or not sys.stderr.isatty():
        return outcomes
    from tqdm import tqdm

    return iter(tqdm(outcomes, doing, len(windows), unit="tile", delay=0.5, leave=False))


def _in_order(work: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    if _threads == 1 or len(items) < 2 or getattr(_state, "in_pool", False):
        yield from map(work, items)
        return
    pool, started = _pool(_threads, os.getpid()), deque[Future[Outcome]]()
    try:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > _threads * _TILES_PER_THREAD:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        wait([future for future in started if not future.cancel()])


@contextmanager
def meanwhile(tasks: Iterable[Callable[[], object]], threads: int | None = None) -> Iterator[None]:
    """Start on work that will be asked for later, on the threads that the caller leaves idle.

    Each task keeps its own result. One that fails, or is not reached, is left to whoever needs it.
    """
    if _threads == 1:
        yield
        return
    idle = ThreadPoolExecutor(threads or _threads - 1, initializer=_enter_pool)
    try:
        for task in tasks:
            idle.submit(task)
        yield
    finally:
        idle.shutdown(cancel_futures=True)


@contextmanager
def alongside(work: Callable[[], object]) -> Iterator[None]:
    """Do `work` by the end of the block. It shares the pool, and fills the block's idle time."""
    if _threads == 1:
        yield
        work()
        return
    with ThreadPoolExecutor(1) as other:
        started = other.submit(work)
        yield
        started.result()


def over_rows(kernel: Callable[..., Outcome], rows: int, width: int, *args: Any) -> list[Outcome]:
    """Call `kernel(first_row, end_row, *args)` on blocks of rows, and list what they return."""
    step = max(1, _BLOCK_PIXELS // max(width, 1))
    return map_threads(
        lambda first: kernel(first, min(first + step, rows), *args), range(0, rows, step)
    )


def over_grid(kernel: Callable[..., Outcome], grid: Any, *args: Any) -> list[Outcome]:
    """`over_rows` for the rows of a (z, y, x) array, counted through all of its slices."""
    depth, height, width = grid.shape
    return over_rows(kernel, depth * height, width, *args)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a fork inherits the pool without its threads."""
    return ThreadPoolExecutor(threads, initializer=_enter_pool)


def _enter_pool() -> None:
    _state.in_pool = True

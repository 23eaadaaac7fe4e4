"""Results that are kept from one fit to the next, while someone paints. Elsewhere, none is."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_LEAST_BYTES = 64 << 10
_active: list["Memo"] = []


class Memo:
    """The most recently used results, up to a number of bytes."""

    def __init__(self, budget: int) -> None:
        self._budget, self._size, self._lock = budget, 0, threading.Lock()
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """On all threads, since the pool's do the work."""
        _active.append(self)
        try:
            yield
        finally:
            _active.remove(self)

    def get(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key][0]
        result = compute()
        with self._lock:
            if key not in self._kept:
                self._kept[key] = result, (size := max(_bytes_of(result), _LEAST_BYTES))
                self._size += size
            while self._size > self._budget:
                self._size -= self._kept.popitem(last=False)[1][1]
        return result


def remembered(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a pure function, whose result no caller changes. A `Memo` that is in use keeps it."""

    @wraps(function)
    def recall(*args: Arguments.args, **named: Arguments.kwargs) -> Result:
        for memo in _active[-1:]:
            key = function, _key(args), _key(named)
            return memo.get(key, lambda: function(*args, **named))
        return function(*args, **named)

    return recall


def _key(value: Any) -> Hashable:
    """Plain data counts by its content, and any other object by its identity."""
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, hashlib.sha1(np.ascontiguousarray(value).data).digest()
    if isinstance(value, slice):
        return value.start, value.stop, value.step
    if isinstance(value, tuple | list):
        return tuple(map(_key, value))
    if isinstance(value, dict):
        return _key(list(value.items()))
    if is_dataclass(value) and not isinstance(value, type):
        return type(value), *(_key(getattr(value, field.name)) for field in fields(value))
    return value


def _bytes_of(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.base.nbytes if isinstance(value.base, np.ndarray) else value.nbytes
    parts = value if isinstance(value, tuple | list) else getattr(value, "__dict__", {}).values()
    return sum(map(_bytes_of, parts))

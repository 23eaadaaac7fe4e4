"""Results that are kept from one fit to the next, while someone paints. Elsewhere, none is."""

import hashlib
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_LEAST_BYTES = 64 << 10
_active: list[tuple["Memo", bool]] = []
_keys: WeakKeyDictionary[Any, Hashable] = WeakKeyDictionary()


class _Kept(NamedTuple):
    result: Any
    size: int
    round: int
    is_urgent: bool


class Memo:
    """Recent results, up to a number of bytes.

    Each round asks for much the same as the last. If that is too much, the part that fits is kept:
    dropping the oldest would drop each result just before it is needed. What a user waits for is
    urgent, and takes the place of what is not.
    """

    def __init__(self, budget: int) -> None:
        self._room, self._lock, self.round = budget, threading.Lock(), 0
        self._kept: dict[Hashable, _Kept] = {}

    @contextmanager
    def in_use(self, *, is_urgent: bool = True) -> Iterator[None]:
        """On all threads, since the pool's do the work."""
        _active.append((self, is_urgent))
        try:
            yield
        finally:
            _active.remove((self, is_urgent))

    def get(self, key: Hashable, compute: Callable[[], Result], is_urgent: bool) -> Result:
        with self._lock:
            if kept := self._kept.pop(key, None):
                is_urgent |= kept.is_urgent and kept.round == self.round
                self._kept[key] = kept._replace(round=self.round, is_urgent=is_urgent)
                return kept.result
        size = max(_bytes_of(result := compute()), _LEAST_BYTES)
        with self._lock:
            for other, old in list(self._kept.items()) if self._room < size else ():
                if self._room < size and (old.round < self.round - 1 or is_urgent > old.is_urgent):
                    self._room += self._kept.pop(other).size
            if self._room >= size and key not in self._kept:
                self._kept[key] = _Kept(result, size, self.round, is_urgent)
                self._room -= size
        return result


def remembered(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a pure function. A `Memo` that is in use keeps its result.

    A caller may change a bare array, which is copied, but no other result.
    """

    @wraps(function)
    def recall(*args: Arguments.args, **named: Arguments.kwargs) -> Result:
        for memo, is_urgent in _active[-1:]:
            key = function, _key(args), _key(named)
            result = memo.get(key, lambda: function(*args, **named), is_urgent)
            return copy(result) if type(result) is np.ndarray else result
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
        if type(value).__hash__ is not object.__hash__:
            return _key_of_fields(value)
        if (key := _keys.get(value)) is None:  # Ours are frozen, and a model has many arrays.
            key = _keys[value] = _key_of_fields(value)
        return key
    return value


def _key_of_fields(value: Any) -> Hashable:
    return type(value), *(_key(getattr(value, field.name)) for field in fields(value))


def _bytes_of(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.base.nbytes if isinstance(value.base, np.ndarray) else value.nbytes
    parts = value if isinstance(value, tuple | list) else getattr(value, "__dict__", {}).values()
    return sum(map(_bytes_of, parts))

"""The decorators that compile loops, and their cache on disk.

numba misses changes to compiled functions in other files. So a kernel may call only those of its
own file and of `arithmetic.py`, whose digest names the cache folder.

Avoid an array's own `max`, `sum` and the like in a kernel: loading it would then import SciPy.
"""

import hashlib
import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from filelock import FileLock
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

# Everything but the assumptions that no value is NaN or infinite.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
}
_MOST_UNROLLED = 8


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop on first use and keep it on disk. It runs without the interpreter's lock."""
    compiled = numba.njit(**_OPTIONS)(function)
    # Kernels use no type of another package, so numba need not search all of those for extensions.
    compiled._compilation_chain_init_hook = lambda: None
    shared_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder())
    try:
        compiled._cache = _LockedCache(function)
    except RuntimeError:
        pass  # No folder is writable: each process compiles for itself.
    finally:
        numba.config.CACHE_DIR = shared_folder
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """Compile a small function into the kernels that call it."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def start_runtime() -> None:
    """Do now what the first kernel to be loaded would, so that no fork of this process has to."""
    rtsys.initialize(cpu_target.target_context)
    import_module("numba.np.arrayobj")


def unrolled(count: int) -> Any:
    """Something of this length, for a kernel's loops over features.

    A tuple's length is part of its type, so each small count gets code of its own, without them.
    """
    return (0,) * count if count <= _MOST_UNROLLED else np.empty(count)


class _CheckedFiles(IndexDataCacheFile):
    """Takes a damaged file for a missing one, so that it is compiled and written again.

    Damaged machine code would crash, so each file ends in a checksum, which pickle ignores.
    """

    def _dump(self, entry: Any) -> bytes:
        data = super()._dump(entry)
        return data + zlib.crc32(data).to_bytes(4)

    def _load_index(self) -> dict[Any, str]:
        try:
            return super()._load_index()
        except Exception:  # Unpickling raises errors of every kind.
            return {}

    def _load_data(self, name: str) -> Any:
        data = Path(self._data_path(name)).read_bytes()
        whole = len(data) > 4 and zlib.crc32(data[:-4]).to_bytes(4) == data[-4:]
        return super()._load_data(name) if whole else None


class _LockedCache(FunctionCache):
    """numba's cache, safe when several processes compile at once."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CheckedFiles

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first load its whole compiler, which takes longer than a small image does.
        rtsys.initialize(target_context)
        found = None
        with suppress(OSError):
            found = self._load_overload(sig, target_context)
        if found is None:
            _announce_compilation()
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            with FileLock(Path(self.cache_path) / "lock"):
                super().save_overload(sig, data)
        except OSError:
            pass  # A full disk costs the next run its compilation, not this one its result.


@cache
def _announce_compilation() -> None:
    logging.getLogger("entroseg").info("Compiling for this machine; later runs start faster.")


@cache
def _cache_folder() -> Path:
    here = Path(__file__)
    digest = hashlib.sha256(here.read_bytes() + here.with_name("arithmetic.py").read_bytes())
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("entroseg")
    return Path(root) / digest.hexdigest()[:12]

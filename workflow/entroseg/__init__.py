"""Markov random field segmentation that finds its own classes, measured by spatial entropy."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that `entroseg --help` and Snakemake never pay for numba or pandas.
_HOMES = {
    "InputError": "errors",
    "Settings": "settings",
    "anneal": "solvers.annealing",
    "load_model": "prediction.storage",
    "read_image": "io.read",
    "segment": "fitting.segment",
    "set_threads": "compiled.threads",
    "spatial_entropy": "measure.entropy",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'entroseg' has no attribute {name!r}")
    return getattr(import_module(f"entroseg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

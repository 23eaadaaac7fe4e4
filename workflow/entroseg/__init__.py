"""Markov random field segmentation that finds its own classes, measured by spatial entropy."""

import lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi load on first use, so `entroseg --help` never pays for numba or pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

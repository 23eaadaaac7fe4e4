"""The content of summary.json that describes the image, the model and the classes."""

from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from entroseg import __version__
from entroseg.io.inputs import OpenedInputs
from entroseg.io.result_folder import FORMAT
from entroseg.io.tables.writer import Columns, records
from entroseg.measure.counts import SiteCounts
from entroseg.prediction.fitted import Fitted
from entroseg.results.masked import masked_size

VERSION = 1
_LIBRARIES = (
    *("imagecodecs", "nibabel", "numba", "numpy", "opencv-python-headless", "pillow"),
    *("pydicom", "pyproj", "rasterio", "scipy", "tifffile"),
)


def summarise(
    inputs: OpenedInputs, model: Fitted, classes: Columns, counts: SiteCounts, **found: Any
) -> dict[str, Any]:
    image, pixels, ending = inputs.image, int(classes["pixels"].sum()), model.predictor.ending
    return {
        "format": FORMAT,
        "version": VERSION,
        "n_classes": len(classes["label"]),
        "converged": ending.converged,
        "stop_reason": ending.stop_reason,
        **found,
        "pixels": pixels,
        **masked_size(
            image, int(np.prod(image.shape)) - pixels - found["unclassified_pixels"], inputs.source
        ),
        "entropy": _mean_entropies(counts),
        "classes": records(classes),
        "zone_labels": model.zone_labels,
        "image": {
            "format": image.stored.format,
            "shape": image.shape,
            "bands": image.n_bands,
            "band_names": image.band_names,
            "dtype": image.dtype.name,
            "spacing": image.spacing,
            "unit": image.unit,
            "crs": image.geometry.crs and image.geometry.crs.to_string(),
            "grey_limits": [(levels.low, levels.high) for levels in counts.levels],
            "notes": inputs.notes(),
        },
        "model": model.summary(),
        "settings": asdict(model.settings),
        "seed": model.settings.seed,
        "inputs": inputs.files.provenance(),
        "reading": inputs.reading,
        "versions": _versions(),
    }


def _mean_entropies(counts: SiteCounts) -> dict[str, float]:
    """The first band's: the classes' entropies weighted by their sites, and the system's."""
    entropies = counts.entropies()
    sites = entropies.pop("pixels")
    means = {name: values @ sites / max(sites.sum(), 1) for name, values in entropies.items()}
    return means | {"system": counts.system_entropy()}


@cache
def _versions() -> dict[str, str]:
    return {"entroseg": __version__} | {name: version(name) for name in _LIBRARIES}

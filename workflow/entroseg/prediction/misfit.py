"""How poorly a model fits the image that it has labelled, as one number."""

import numpy as np

from entroseg.prediction.labelling import Labelling

LIMIT = 0.14
# The weight of the values' divergence, and the multiple of it that caps the shares' divergence.
_VALUES, _CAP = 0.04, 2.0
_MOST_UNCLASSIFIED = 0.01


def misfit(labelling: Labelling, pixels: np.ndarray) -> float | None:
    """From the pixels of each label, before any merging. None if the model cannot tell.

    It is mostly the KL divergence of the classes' shares from those in the training images. That
    counts only as far as the values are unusual too, so another mix of known covers is no misfit.
    """
    model, values = labelling.model, labelling.adaptation.divergence
    if values is None:
        return None
    shares = 0.0
    if (trained := model.predictor.shares) is not None:
        found, trained = pixels[list(model.labels)] + 1.0, trained + 1e-4
        found /= found.sum()
        shares = float(found @ np.log(found * trained.sum() / trained))
    return round(max(min(shares, _CAP * values), 0) + _VALUES * values, 4)


def fit_warnings(misfit: float | None, labelled: int, unclassified: int) -> list[str]:
    if not labelled + unclassified:
        return ["No pixel counts, so the result is empty."]
    warnings = []
    if misfit is not None and misfit > LIMIT and labelled:
        warnings.append(
            f"The model fits this image poorly: its misfit is {misfit:.2f}, over {LIMIT}. "
            "Paint this image next, to correct the model."
        )
    if (share := unclassified / (labelled + unclassified)) > _MOST_UNCLASSIFIED:
        warnings.append(f"{share:.0%} of the pixels resemble no class, and are unclassified.")
    return warnings

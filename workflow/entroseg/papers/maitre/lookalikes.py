"""Text scenes fitted to the two entropies that Maître reports for Figure 1."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import least_squares

from entroseg.local.thresholds import threshold
from entroseg.published.filter_study import dark_entropies
from entroseg.synthesis.degrade import blur, to_bytes
from entroseg.synthesis.text import PAGE, text_mask

TOLERANCE = 0.03
"""Bits. A scene that misses either entropy by more is no lookalike."""


def lookalikes(
    radiometric: float, spatial: float, level: float, attempts: int, seed: int = 0
) -> Iterator[tuple[dict[str, float], np.ndarray]]:
    """Yield the parameters and the image of scenes whose dark class has these two entropies.

    Each attempt draws a font, a blur and a paper, then fits the ink and the noise.
    """
    random = np.random.default_rng(seed)
    for _ in range(attempts):
        height, bold = int(random.integers(40, 141)), bool(random.integers(2))
        scale, paper = random.uniform(0, 2.5), random.uniform(min(level + 40, 255), 255)
        cover = blur(text_mask(PAGE, height, bold=bold), scale)
        arguments = (cover, random.standard_normal(PAGE), paper)
        fit = least_squares(
            _misses,
            x0=(0.6 * level, 35),
            bounds=((0, 1), (level, 100)),
            diff_step=0.03,  # Grey levels are whole numbers: a tiny step would change nothing.
            xtol=1e-3,
            max_nfev=12,
            args=(*arguments, level, np.array([radiometric, spatial])),
        )
        if np.abs(fit.fun).max() <= TOLERANCE:
            drawn = {"height": height, "bold": bold, "blur": scale, "paper": paper}
            yield drawn | {"ink": fit.x[0], "noise": fit.x[1]}, _printed(fit.x, *arguments)


def _printed(free: np.ndarray, cover: np.ndarray, grain: np.ndarray, paper: float) -> np.ndarray:
    ink, noise = free
    return to_bytes(paper + (ink - paper) * cover + noise * grain)


def _misses(
    free: np.ndarray,
    cover: np.ndarray,
    grain: np.ndarray,
    paper: float,
    level: float,
    target: np.ndarray,
) -> np.ndarray:
    image = _printed(free, cover, grain, paper)
    found = dark_entropies(image, threshold(image, level), "counts")
    return np.nan_to_num(found[["radiometric", "spatial"]].to_numpy(float)) - target

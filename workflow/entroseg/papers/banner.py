"""The picture on the README's first screen: five images, each segmented with no settings."""

from pathlib import Path

import pywt.data
import skimage.data
from PIL import Image

from entroseg.figures.panels import Panel, draw_panels
from entroseg.figures.style import save_figure, show_image, show_labels
from entroseg.fitting.segment import segment
from entroseg.synthesis.degrade import gaussian_noise, shade
from entroseg.synthesis.radar import radar_scene
from entroseg.synthesis.regions import parcels, random_regions
from entroseg.synthesis.vessels import vessel_scene

_SHAPE = (256, 256)


def draw_banner(*, picture: Path) -> None:
    regions = random_regions(_SHAPE, 3, scale=13, seed=2)
    fields = parcels(_SHAPE, 5, 30, seed=1)
    images = {
        "radar speckle (simulated)": radar_scene(fields, [-21, -17, -13, -9, -5], looks=3).image,
        "uneven lighting (synthetic)": shade(gaussian_noise(regions * 40.0, 20), 110, seed=3),
        "angiogram (synthetic)": vessel_scene(_SHAPE, contrast=55, noise=16).image,
        "aerial photograph": pywt.data.aero()[8:264, 90:346],
        "scanned page": skimage.data.page()[:, :191],
    }
    above: list[Panel] = [(show_image, image, name) for name, image in images.items()]
    below: list[Panel] = []
    for image in images.values():
        found = segment(image)
        below.append((show_labels, found.labels, f"classes found: {found.n_classes}"))
    save_figure(draw_panels([above, below], width=8.6), picture, dpi=160)
    # Noise does not compress, but a palette takes one byte a pixel where colour takes three.
    with Image.open(picture) as full:
        small = full.convert("RGB").quantize(96, Image.Quantize.MEDIANCUT)
    small.save(picture, optimize=True)

"""The picture on the README's first screen: five images, each segmented with no settings."""

from pathlib import Path

import pywt.data
import skimage.data
from PIL import Image

from entroseg.figures.panels import Panel, draw_panels
from entroseg.figures.style import save_figure, show_image, show_labels
from entroseg.fitting.segment import segment
from entroseg.synthesis.mosaic import mosaic
from entroseg.synthesis.radar import radar_scene
from entroseg.synthesis.regions import parcels


def draw_banner(*, picture: Path) -> None:
    textures = [skimage.data.brick(), skimage.data.grass(), skimage.data.gravel()]
    images = {
        "aerial photograph": pywt.data.aero()[8:264, 90:346],
        "three real textures": mosaic(textures, parcels((512, 512), 3, 6, seed=1), seed=1)[0],
        "unevenly lit coins": skimage.data.coins(),
        "scanned page": skimage.data.page()[:, :191],
        "radar speckle (simulated)": radar_scene(
            parcels((256, 256), 5, 30, seed=1), [-21, -17, -13, -9, -5], looks=3
        ).image,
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

"""The images that are scored. Their seeds are for reporting: tune on others."""

import csv
import os
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations, product
from pathlib import Path

import numpy as np
from scipy import ndimage

from entroseg.io.read import read_image, read_labels
from entroseg.synthesis import degrade
from entroseg.synthesis.families import FAMILIES, family_scene
from entroseg.synthesis.mosaic import mosaic
from entroseg.synthesis.regions import parcels, random_regions
from entroseg.synthesis.text import text_scene
from entroseg.synthesis.vessels import vessel_scene

SEEDS = (100, 101)
COUNTS = (1, 2, 3, 4, 6, 8)
GAPS = (1.5, 3)
UNLABELLED = 255
DIFFERENT = 1.5
"""Covers differ if their patches' means are this many pooled deviations apart."""
MOSAICS_PER_SEED = 50
_FILES = ("path", "truth_path", "zones_path")


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    kind: str
    image: np.ndarray
    classes: int
    truth: np.ndarray | None = None
    reading: dict = field(default_factory=dict)
    """The image's `mask`, `channel_axis` and `spacing`."""
    columns: dict = field(default_factory=dict)
    """What else goes into the case's row."""
    files: dict = field(default_factory=dict)
    class_names: tuple = ()


def synthetic_case(family, classes, gap, seed):
    image, truth = family_scene(family, classes, gap, seed)
    name = f"{family}, {classes} classes, gap {gap}, seed {seed}"
    return _scene_case(name, family, image, truth, gap=gap)


def synthetic_cases(seeds=SEEDS):
    return [synthetic_case(*choice) for choice in product(FAMILIES, COUNTS, GAPS, seeds)]


@cache
def real_cases():
    """The images of LABELLED.csv in ENTROSEG_DATA; none if it is not set. A kind is a set."""
    cases = []
    for row in _listed("LABELLED.csv"):
        image, labels = read_image(row["path"]), read_labels(row["truth_path"])
        truth = np.where(labels.mask & image.mask, labels.pixels, UNLABELLED).astype(np.uint8)
        mask = image.mask & (truth != UNLABELLED if row["masked"] == "yes" else True)
        reading = {"mask": mask, "channel_axis": image.channel_axis, "spacing": image.spacing}
        name, classes = f"{row['set']}/{row['path'].name.split('.')[0]}", int(row["n_classes"])
        case = Case(name, row["set"], image.pixels, classes, truth, reading)
        names = tuple(filter(None, row["class_names"].split(";")))
        cases.append(replace(case, files={key: row[key] for key in _FILES}, class_names=names))
    return cases


def texture_cases(seed, count):
    """Mosaics of one to six even textures, of equal mean and deviation in every other mosaic."""
    rows = [row for row in _listed("texture/TEXTURES.csv") if row["even"] == "yes"]
    textures = [read_image(row["path"]).pixels.astype(float) for row in rows]
    cases = []
    for index in range(count if textures else 0):
        random, classes = np.random.default_rng([seed, index]), index // 2 % 6 + 1
        chosen = [textures[k] for k in random.choice(len(textures), classes, replace=False)]
        if index % 2:
            chosen = [(texture - texture.mean()) / texture.std() for texture in chosen]
        image, truth = mosaic(chosen, parcels((320, 320), classes, classes + 1, random), random)
        cases.append(_scene_case(f"textures, seed {seed}-{index}", "textures", image, truth))
    return cases


def woven_cases(seed, count):
    """Two patterns of fibres with one histogram. The cells on their border look like a third."""
    cases = []
    for index in range(count):
        random = np.random.default_rng([seed, index])
        truth = parcels((256, 256), 2, int(random.integers(2, 5)), random)
        noise, length = random.normal(size=truth.shape), random.uniform(1, 3)
        fibres = [ndimage.gaussian_filter1d(noise, length, axis) for axis in (0, 1)]
        name = f"woven, seed {seed}-{index}"
        cases.append(_scene_case(name, "woven", np.choose(truth, fibres), truth))
    return cases


def shaded_cases(seed, count):
    """Blank paper, print and vessels, each under uneven light and with its own noise."""
    cases = []
    for index, kind in product(range(count), ("blank", "print", "vessels")):
        random = np.random.default_rng([seed, index, len(kind)])
        shape = (int(random.integers(200, 400)),) * 2
        if kind == "print":
            font = {"height": int(random.integers(12, 40)), "blur": random.uniform(0.3, 1)}
            image, truth = text_scene(shape, bold=bool(index % 2), noise=0, **font)
        elif kind == "vessels":
            image, truth = vessel_scene(shape, noise=0, seed=random)
        else:
            image, truth = np.full(shape, 200), np.zeros(shape, np.uint8)
        lit = degrade.shade(image, random.uniform(0, 0.8), multiplicative=True, seed=random)
        if index % 3 == 0:  # Stains.
            lit *= 1 - 0.15 * degrade.smooth_field(shape, 30, random).clip(0) * (kind == "print")
        noisy = degrade.gaussian_noise(lit, random.uniform(1, 12), random)
        cases.append(_scene_case(f"{kind}, seed {seed}-{index}", kind, noisy, truth))
    return cases


def shaded_brain_cases(seed, count):
    """The simulated brain of the real images, under a scanner's bias of rising strength."""
    cases = []
    for brain, index in product([c for c in real_cases() if c.kind == "mri"], range(count)):
        strength, random = 0.5 + index / count, np.random.default_rng([seed, index])
        image = degrade.shade(brain.image, strength, multiplicative=True, seed=random)
        cases.append(replace(brain, name=f"brain, seed {seed}-{index}", kind="brain", image=image))
    return cases


def brain_slice_cases(seed):
    """Masked slices of the simulated brain across each of its axes, enlarged and blurred."""
    cases, random = [], np.random.default_rng(seed)
    brains = (case for case in real_cases() if case.kind == "mri")
    for brain, axis, shift in product(brains, range(3), (-15, -9, -3, 3, 9, 15)):
        at = int(np.argwhere(brain.reading["mask"])[:, axis].mean()) + shift
        image = ndimage.zoom(
            brain.image.take(at, axis).astype(float), 2, grid_mode=True, mode="reflect"
        )
        image = ndimage.gaussian_filter(image, random.uniform(0, 1.5))
        image = degrade.gaussian_noise(image, random.uniform(0, 0.03) * image.max(), random)
        truth = brain.truth.take(at, axis).repeat(2, 0).repeat(2, 1)
        name = f"slice {shift} across axis {axis}, seed {seed}"
        cases.append(Case(name, "slices", image, 3, truth, {"mask": truth != UNLABELLED}))
    return cases


def object_cases(seed, count):
    """Large objects with soft edges and a relief of their own, as clouds and lesions have.

    The light is uneven, and so is its colour.
    """
    cases = []
    for index in range(count):
        random = np.random.default_rng([seed, index])
        shape = (int(random.integers(200, 400)),) * 2
        relief = sum(s**0.8 * degrade.smooth_field(shape, s, random) for s in (1, 2, 4, 8, 16, 32))
        relief /= relief.std()
        height = relief
        if index % 2:  # One round object.
            centre = random.uniform(0.4, 0.6, (2, 1, 1))
            height = 0.3 * relief - 8 * np.hypot(*(np.indices(shape) / shape[0] - centre))
        height = height - np.quantile(height, random.uniform(0.4, 0.8))
        cover = (1 + np.tanh(height / random.uniform(0.2, 1))) / 2
        detail = sum(s**0.8 * degrade.smooth_field(shape, s, random) for s in (1, 2, 4, 8)) / 6
        lit = degrade.shade(
            1 + random.uniform(0, 0.12) * detail * cover, random.uniform(0, 0.5), seed=random
        )
        dark = random.uniform(0.2, 0.7, 3)
        ground, body = random.permutation([dark, dark + random.uniform(0.15, 0.5, 3)])
        image = ground + (body - ground) * cover[..., None]
        casts = [degrade.shade(np.ones(shape), random.uniform(0, 0.25), seed=random) for _ in dark]
        image *= np.stack(casts, axis=-1)
        noisy = degrade.gaussian_noise(image * lit[..., None], random.uniform(0.002, 0.012), random)
        truth = (height > 0).astype(np.uint8)
        cases.append(_scene_case(f"objects, seed {seed}-{index}", "objects", noisy, truth))
    return cases


def mosaic_cases(seeds=SEEDS):
    """Mosaics of two to four patches of one sensor, every two of which differ."""
    choices = {}
    for sensor, patches in _patches().items():
        for count in (2, 3, 4):
            groups = [g for g in _named_apart(patches, count) if _distance(g) >= DIFFERENT]
            if groups:
                choices[sensor, count] = groups
    cases = []
    for seed in seeds if choices else ():
        random = np.random.default_rng(seed)
        for index in range(MOSAICS_PER_SEED):
            groups = list(choices.values())[index % len(choices)]
            cases.append(_mosaic_case(groups[random.integers(len(groups))], [seed, index]))
    return cases


def pair_cases():
    """A mosaic of every two patches of one sensor whose covers have different names."""
    pairs = [pair for patches in _patches().values() for pair in _named_apart(patches, 2)]
    return [_mosaic_case(pair, [SEEDS[0], 1000 + index]) for index, pair in enumerate(pairs)]


@dataclass(frozen=True, eq=False)
class _Patch:
    sensor: str
    cover: str
    number: str
    pixels: np.ndarray


@cache
def _patches():
    sensors = {}
    for row in _listed("MANIFEST.csv"):
        if row["kind"] == "patch":
            patch = _Patch(*row["path"].stem.split("_"), read_image(row["path"]).pixels)
            sensors.setdefault(patch.sensor, []).append(patch)
    return sensors


def _named_apart(patches, count):
    return [g for g in combinations(patches, count) if len({p.cover for p in g}) == count]


def _distance(patches):
    """The least Mahalanobis distance between two patches, under the mean of their covariances."""
    values = [p.pixels.reshape(np.prod(p.pixels.shape[:2]), -1).astype(float) for p in patches]
    distances = []
    for first, second in combinations(values, 2):
        step = first.mean(axis=0) - second.mean(axis=0)
        pooled = np.atleast_2d(np.cov(first.T) + np.cov(second.T)) / 2
        distances.append(np.sqrt(step @ np.linalg.solve(pooled, step)))
    return min(distances)


def _mosaic_case(patches, seed):
    random = np.random.default_rng(seed)
    shape, count = (int(random.choice([128, 256])),) * 2, len(patches)
    if random.random() < 0.5:
        regions = parcels(shape, count, 2 * count, random)
    else:
        regions = random_regions(shape, count, 24, random)
    image, truth = mosaic([patch.pixels for patch in patches], regions, random)
    covers = " + ".join(f"{patch.cover} {patch.number}" for patch in patches)
    name = f"{patches[0].sensor}: {covers}, seed {seed[0]}-{seed[1]}"
    return _scene_case(name, patches[0].sensor, image, truth, distance=_distance(patches))


def _scene_case(name, kind, image, truth, **columns):
    reading = {"channel_axis": -1 if image.ndim > truth.ndim else None}
    return Case(name, kind, image, len(np.unique(truth)), truth, reading, columns)


def _listed(table):
    if not (folder := os.environ.get("ENTROSEG_DATA")):
        return []
    with Path(folder, table).open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return [row | {key: Path(folder, row[key]) for key in _FILES if key in row} for row in rows]

"""Touching nuclei against their truth, and the time to measure regions beside scikit-image's."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import ndimage
from skimage.measure import label, regionprops_table

import entroseg
from entroseg.finishing.properties import measure_regions
from entroseg.finishing.regions import find_regions
from entroseg.finishing.workspace import Workspace
from entroseg.io.read import read_labels
from entroseg.measure.agreement import count_agreement
from entroseg.source import ArraySource


def nuclei(path):
    """The F1 at an IoU of 0.5, and the count's relative error."""
    result = entroseg.segment(path, 2).with_min_size(15)
    with TemporaryDirectory() as folder:
        result.save(folder, split=2)
        found = read_labels(Path(folder, "regions.png")).pixels * (result.labels == 2)
    counts = count_agreement(found, read_labels(path.with_stem(f"{path.stem}_truth")).pixels).counts
    iou = (counts / (counts.sum(axis=0) + counts.sum(axis=1)[:, None] - counts))[1:, 1:]
    return 2 * (iou > 0.5).sum() / sum(iou.shape), abs(iou.shape[0] / iou.shape[1] - 1)


def ours(labels, image):
    regions, numbers = find_regions(ArraySource(labels[None])), np.empty(labels.shape, np.uint32)
    for at, window in enumerate(regions.windows):
        numbers[window] = regions.numbers(at)
    bands = ArraySource(image[None]).read_bands
    found = measure_regions(regions, ArraySource(numbers[None]), bands, 1, Workspace())
    return found.shapes(rows := np.arange(len(regions)), None), found.means(rows)


def theirs(labels, image):
    shape = ("area", "centroid", "bbox", "axis_major_length", "eccentricity", "perimeter")
    return regionprops_table(label(labels, connectivity=1), image, (*shape, "intensity_mean"))


if __name__ == "__main__":
    fields = Path(os.environ["ENTROSEG_DATA"], "jobs/touching_nuclei").glob("????????.png")
    f1, error = np.mean([nuclei(path) for path in sorted(fields)], axis=0)
    print(f"Touching nuclei: mean F1 {f1:.3f}, count off by {error:.1%}")
    for blur in (4, 32):
        image = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(4096, 4096)), blur)
        labels = (image > image.std()) + np.uint8(1)
        count = len(ours(labels, image)[1])
        for measure in (ours, theirs):
            started = time.process_time()
            measure(labels, image)
            print(f"{count:,} regions, {measure.__name__}: {time.process_time() - started:.2f} s")

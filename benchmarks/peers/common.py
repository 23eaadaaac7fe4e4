"""What the peers' wrappers share."""

import cv2
import numpy as np
from scipy import ndimage
from sklearn.cluster import KMeans

SAMPLE = 20_000


def unpack(image, mask, channel_axis):
    """float32 (bands, *shape), and the pixels that count. The others copy their nearest one."""
    image = np.asarray(image, np.float32)
    bands = image[None] if channel_axis is None else np.moveaxis(image, channel_axis, 0)
    valid = np.isfinite(bands).all(axis=0)
    if mask is not None:
        valid &= np.asarray(mask, bool)
    if not valid.all():
        nearest = ndimage.distance_transform_edt(
            ~valid, return_distances=False, return_indices=True
        )
        bands = bands[(slice(None), *nearest)]
    return np.ascontiguousarray(bands), valid


def blurred(bands, width):
    if bands.ndim == 3:
        return np.stack([cv2.GaussianBlur(band, (0, 0), width) for band in bands])
    return ndimage.gaussian_filter(bands, (0, width, width, width))


def features(bands, valid):
    """(pixels, bands), each band in units of its deviation."""
    values = (bands.reshape(len(bands), -1) if valid.all() else bands[:, valid]).T
    spread = sample(values).std(axis=0)
    return (values - sample(values).mean(axis=0)) / np.where(spread > 0, spread, 1)


def full_rank(bands, valid):
    """Many bands, or ones that copy each other, as at most six principal components.

    A Gaussian class would be singular in them.
    """
    if len(bands) == 1:
        return bands
    values = features(bands, valid)
    variances, axes = np.linalg.eigh(np.cov(sample(values).T))
    kept = axes[:, variances > 1e-6 * variances[-1]][:, -6:]
    if kept.shape[1] == len(bands):
        return bands
    components = np.zeros((kept.shape[1], *valid.shape), np.float32)
    components[:, valid] = (values @ kept).T
    return components


def sample(values, size=SAMPLE):
    """Clusters are fitted on a sample, so that no peer is slowed by a careless start."""
    if len(values) <= size:
        return values
    return values[np.random.default_rng(0).integers(len(values), size=size)]


def spread_out(indices, valid):
    labels = np.zeros(valid.shape, np.uint8 if indices.max() < 255 else np.uint32)
    labels[valid] = indices + 1
    return labels


def cluster(bands, valid, classes):
    values = features(bands, valid)
    means = KMeans(classes, n_init=4, random_state=0).fit(sample(values))
    return spread_out(means.predict(values), valid)


def blurred_start(bands, valid, classes):
    """k-means on the image blurred by 2 pixels: the start that suits the spatial peers best."""
    return cluster(blurred(bands, 2), valid, classes)

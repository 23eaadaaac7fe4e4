"""A random forest on multiscale features, as ilastik and Weka's trainable segmentation have it."""

import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier

from benchmarks.peers.common import features, sample, unpack

TREES = 50
COMPONENTS = 6
WIDEST = {2: 16, 3: 4}


def forest(image, zones, *, mask=None, channel_axis=None):
    """Labels with the zones' numbers, and 0 outside the mask."""
    bands, valid = unpack(image, mask, channel_axis)
    if len(bands) > COMPONENTS:
        values = features(bands, np.ones_like(valid))
        components = PCA(COMPONENTS, random_state=0).fit(sample(values)).transform(values)
        bands = components.T.reshape(-1, *valid.shape)
    planes = multiscale_basic_features(
        bands, sigma_max=WIDEST[valid.ndim], channel_axis=0, workers=1
    )
    painted = valid & (zones > 0)
    trees = RandomForestClassifier(TREES, random_state=0).fit(planes[painted], zones[painted])
    labels = np.zeros(valid.shape, np.uint8)
    labels[valid] = trees.predict(planes[valid])
    return labels

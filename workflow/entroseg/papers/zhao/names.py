"""What the tables call each way of finding the classes."""

HMRF_FCM = "HMRF-FCM"
C_MEANS = "fuzzy c-means"
THRESHOLD_FREE = "threshold-free"

BORROWED = "mosaic's thresholds"
FITTED = "own thresholds"
TOLD = "told the count"
"""The control: HMRF-FCM alone, started from the expected number of classes."""

SEGMENTERS = {"hmrf-fcm": HMRF_FCM, "c-means": C_MEANS}
"""By their names in `entroseg classes`."""

"""The modelling constants of a fit to zones. They were chosen by hand: docs/zones.md says on what.

Those that a saved model needs in order to label stay beside that code, since they may not change.
"""

COMPONENTS, MIXTURE_FEATURES, TAIL = 3, 4, 10.0
"""Of a class's mixture: its components, their features, and their degrees of freedom."""
POOLING, LEAST_VARIANCE = 0.3, 0.001
"""Strokes show too little of a class, so a component takes this share of the pooled spread."""
WIDEST = 8
"""A class's variance is capped at this multiple of that within its components."""
NEW_LOOK = 0.01
"""A corrected class has a new look if this share of it lies near none of its components."""

RIDGE = 0.008
HALF_RELEVANT = 6
"""At this F ratio of the classes to their strokes, a feature keeps half of its weight."""
CELL_WEIGHT = 0.3
"""Planes on the cells are many, and few strokes show them. Each counts for this much."""
IMPORTANCE_SIDE, LEAST_IMPORTANCE = 32, 0.1
"""The examples in a square of this side share one importance, to which this much is added."""

FOLDS = 5
PATCH_SIDE = 8
"""In cross-validation, the examples of a class in a square of this side are one patch."""
EVEN_ERROR = 0.04
"""At this error of the mixtures on patches, the regression gets half of the votes."""
BETAS = 1.6, 2.7
"""Where the mixtures have all the votes, and where the regression has."""

PAINT_POWER, PAINT_FLOOR, SHARE_POWER = 0.75, 0.2, 0.4
"""A prior is a power of the share of the painted areas, times one of that of a first labelling."""

VOTE_RANGE = 14.0
"""The deviation of a local vote's kernel, in pixels."""
LEAST_RESIDUAL = 0.5
"""A stroke casts a local vote if the classifier gives its class this much less than 1."""

TREND = 0.25
"""A bias field is tried where a trend explains this share of the classes' variance."""
FIELD_ERROR = 0.4
"""It is kept if the error under it is less than this share of that without it."""

SLIP_SHARE, SLIP_PIXELS, SLIP_DEVIATIONS = 1 / 3, 100, 1.5
"""A slip is under this share of its stroke and this size, and this near the class under it."""
EXCESS = 1.5
"""More suspects are dropped than seem mistaken: a few that stay would teach the mistake again."""
UNLIKE, PLAINLY = 0.1, 3.0
"""The values alone pick the suspects if this share is so many nats from the paint."""

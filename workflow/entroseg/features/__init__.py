"""From an image's bands to the features that classes are described in."""

"""The regions of a label map, and their minimum size."""

"""The regions of a label map: their minimum size, their parting and their properties."""

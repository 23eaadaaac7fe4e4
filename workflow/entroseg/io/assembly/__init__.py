"""One image from several files: bands, slices, and other grids laid on its own."""

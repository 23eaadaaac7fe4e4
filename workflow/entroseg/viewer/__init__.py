"""Teaching by painting: `Teacher` does the work, and a napari widget shows it."""

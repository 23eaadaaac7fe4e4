"""Samples of a fixed size from images of any size."""

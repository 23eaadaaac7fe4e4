"""Fitted models as plain data, their files, and the labelling of an image by tiles."""

"""Supervised learning: a model from training zones, and the correction of a model."""

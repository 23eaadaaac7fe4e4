"""Zhao, Li, Zhao and Wang (2016): the number of classes, by entropy splits and KL merges."""

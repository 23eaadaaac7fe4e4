"""Snakemake finds a logger plugin by the name of its package."""

from entroseg.pipeline.progress import ProgressHandler as LogHandler

__all__ = ["LogHandler"]

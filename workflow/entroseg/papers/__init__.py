"""The experiments, claims and figures of the two papers."""
